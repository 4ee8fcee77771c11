#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "base/cancellation.h"
#include "base/child_process.h"

namespace barge::base {

struct ProgramRun {
  // The exit status, as a shell would report it.
  int status = 0;
  // Only the first 16 MiB of each stream are kept.
  std::string output;
  std::string errors;
};

// Starts a program as ChildProcess does, and waits for it to exit. On a cancellation or after
// `timeout`, this kills the program and throws.
ProgramRun run_to_end(const std::vector<std::string>& arguments, std::string_view input,
                      const Cancellation& cancellation,
                      std::chrono::seconds timeout = std::chrono::years(1),
                      ProcessGroup group = ProcessGroup::shared);

}  // namespace barge::base

#include "base/program_run.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/child_process.h"
#include "base/error.h"

namespace barge::base {
namespace {

constexpr const char* stream_name = "a program's stream";

Descriptor memory_file() {
  Descriptor file(::memfd_create("barge", MFD_CLOEXEC));
  if (!file) throw_system_error("make a file in memory", errno);
  return file;
}

std::string text_in(const Descriptor& file) {
  const auto size = static_cast<std::size_t>(status_of(file.get(), stream_name).st_size);
  std::string text(std::min(size, 16 * mebibyte), '\0');
  read_at(file.get(), std::as_writable_bytes(std::span(text)), 0, stream_name);
  return text;
}

}  // namespace

ProgramRun run_to_end(const std::vector<std::string>& arguments, std::string_view input,
                      const Cancellation& cancellation, std::chrono::seconds timeout,
                      ProcessGroup group) {
  const auto given = memory_file();
  const auto output = memory_file();
  const auto errors = memory_file();
  write_at(given.get(), as_bytes(input), 0, stream_name);
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  ChildProcess program(arguments, given.get(), output.get(), errors.get(), group);
  while (true) {
    const auto status = program.wait(std::chrono::milliseconds(50));
    // Ctrl-C also ends the program, which must be reported as a cancellation and not as a failure.
    cancellation.check();
    if (status) return {*status, text_in(output), text_in(errors)};
    if (std::chrono::steady_clock::now() < deadline) continue;
    throw_failure(
        fmt::format("{} has not ended within {} s", quote(arguments[0]), timeout.count()));
  }
}

}  // namespace barge::base

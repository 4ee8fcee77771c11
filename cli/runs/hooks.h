#pragma once

// The ways in which people hear of a run: a URL, a command and a log file.

#include <string>
#include <vector>

#include "cli/options/command_line.h"

namespace barge::cli {

struct Hooks {
  // A URL is a secret. Messages show only its host.
  std::vector<std::string> urls;
  bool posts_always = false;
  std::string failure_command;
  std::string log_file;

  void declare(Options& options);

  // These three end within a bounded time, and turn every failure into a warning.
  void post(const std::string& json, base::Events& events) const;
  void run_failure_command(const std::string& json, base::Events& events) const;
  void log(const std::string& line, base::Events& events) const;
};

}  // namespace barge::cli

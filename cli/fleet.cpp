#include "cli/fleet.h"

#include <algorithm>

#include "engine/io_pool.h"

namespace barge::cli {

void read_options_of(const std::string& profile, const CommandLine& command_line,
                     const std::string& command, const std::function<void(Options&)>& declare,
                     GlobalOptions& global) {
  auto commands = command_line.commands;
  std::ranges::find(commands, command, &Command::name)->declare = [&](Options& options) {
    declare(options);
    return Action();
  };
  parse_command_line(command_line.arguments, commands, global, profile);
}

void Fleet::declare(Options& options) {
  options.flag("--all", is_given_, "Cover the repositories of all profiles");
  command_line_ = options.command_line();
}

std::vector<std::string> Fleet::find_profiles(const GlobalOptions& global) const {
  const Profiles profiles(global.config_file, command_line_->keys);
  if (command_line_->given.contains("profile") || command_line_->given.contains("repo"))
    base::throw_usage("--all cannot be combined with --profile or --repo");
  if (profiles.has_variable("repo") || profiles.has_variable("to"))
    base::throw_usage("BARGE_REPO or BARGE_TO would replace the repository of every profile", "unset it");
  auto names = profiles.with_repositories();
  if (names.empty()) base::throw_usage("no profile names a repository", "see 'man barge.conf'");
  return names;
}

void Fleet::run_each(std::size_t count, const std::function<void(std::size_t, Invocation&)>& work) {
  constexpr unsigned most_at_once = 64;
  engine::IoPool threads(most_at_once);
  std::vector<std::future<void>> results;
  for (std::size_t index = 0; index < count; ++index) {
    results.push_back(threads.submit([&work, index] {
      Invocation own;
      // Unless a profile says otherwise, a repository that is down delays the others only briefly.
      own.options.store.remote.ssh.timeout = std::chrono::seconds(10);
      work(index, own);
    }));
  }
  for (auto& result : results) result.get();
}

}  // namespace barge::cli

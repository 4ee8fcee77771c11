#include "cli/fleet.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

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
    base::throw_usage("BARGE_REPO or BARGE_TO would replace the repository of every profile",
                      "unset it");
  auto names = profiles.with_repositories();
  if (names.empty()) base::throw_usage("no profile names a repository", "see 'man barge.conf'");
  return names;
}

std::vector<bool> Fleet::run_each(std::size_t count, const GlobalOptions& global,
                                  const std::function<void(std::size_t, Invocation&)>& work) {
  constexpr std::size_t most_at_once = 64;
  constexpr std::chrono::seconds usual_timeout(10);
  struct Calls {
    std::mutex mutex;
    std::condition_variable has_changed;
    std::vector<std::unique_ptr<Invocation>> invocations;
    std::vector<bool> have_ended;
    std::size_t ended = 0;
  };
  const auto calls = std::make_shared<Calls>();
  calls->have_ended.resize(count);
  std::unique_lock lock(calls->mutex);
  for (bool is_waiting = true; is_waiting && calls->ended < count;) {
    while (calls->invocations.size() < std::min(count, calls->ended + most_at_once)) {
      const auto index = calls->invocations.size();
      auto& own = *calls->invocations.emplace_back(std::make_unique<Invocation>());
      own.options.store.remote.ssh.timeout = usual_timeout;
      // A thread that waits for a dead NFS server cannot be joined.
      std::thread([calls, work, index, &own] {
        work(index, own);
        own.repository.reset();
        const std::lock_guard ending(calls->mutex);
        calls->have_ended[index] = true;
        ++calls->ended;
        calls->has_changed.notify_one();
      }).detach();
    }
    is_waiting =
        calls->has_changed.wait_for(lock, global.store.remote.ssh.timeout + usual_timeout,
                                    [&, before = calls->ended] { return calls->ended > before; });
  }
  auto in_time = calls->have_ended;
  for (const auto& own : calls->invocations) {
    own->cancellation.request();
    own->store_cancellation.request();
  }
  calls->has_changed.wait_for(lock, std::chrono::seconds(1),
                              [&] { return calls->ended == calls->invocations.size(); });
  return in_time;
}

}  // namespace barge::cli

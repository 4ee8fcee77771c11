#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <csignal>
#include <filesystem>

#include "base/child_process.h"
#include "base/text.h"
#include "cli/commands/upkeep_commands.h"
#include "cli/fleet.h"
#include "cli/interrupt.h"
#include "cli/options/repository_options.h"
#include "cli/runs/tracked_run.h"
#include "repository/journal.h"

namespace barge::cli {
namespace {

using Period = std::optional<std::chrono::milliseconds>;

constexpr int exit_with_warnings = 3;
constexpr int highest_own_exit_code = 5;

struct ScheduleRequest {
  RepositoryOptions repository;
  Period verify_every = std::chrono::days(7);
  Period drill_every = std::chrono::days(7);
  bool is_dry_run = false;
  Hooks hooks;
};

void declare_schedule(Options& options, ScheduleRequest& request) {
  request.repository.declare(options);
  request.hooks.declare(options);
  options.limit("--verify-every", request.verify_every,
                "How often to verify, or off (default: 7d)");
  options.limit("--drill-every", request.drill_every, "How often to drill, or off (default: 7d)");
  options.flag("-n,--dry-run", request.is_dry_run, "Print the commands that are due, and run none");
}

// A run comes at about the same time each day, so a task is due a little before its period is over.
// A time in the future comes from a wrong clock, and must not put the task off.
bool is_due(std::optional<base::Time> last, Period period) {
  if (!period || !last) return period.has_value();
  const auto age = base::now() - *last;
  return age < -std::chrono::minutes(5) ||
         age >= *period - std::min<std::chrono::milliseconds>(*period / 2, std::chrono::hours(12));
}

// Runs each task as a process of its own, so that a task reads its own options, leaves its own
// record, and cannot take the later tasks down with it.
class Schedule {
 public:
  Schedule(Invocation& invocation, const ScheduleRequest& request)
      : invocation_(invocation), request_(request) {}

  // Returns whether the command has succeeded.
  bool run(const std::string& command, const std::string& profile) {
    const auto& global = invocation_.options;
    std::vector<std::string> words{command, "--profile", profile};
    const auto text = fmt::format("barge {}", fmt::join(words, " "));
    auto& task = tasks_.emplace_back().text("command", command).text("profile", profile);
    if (request_.is_dry_run) {
      invocation_.print(base::escape(text) + '\n');
      return true;
    }
    invocation_.console.note("running " + text);
    words.insert(words.begin(), program_);
    if (!global.config_file.empty()) words.push_back("--config=" + global.config_file);
    if (global.quiet || global.verbose) words.emplace_back(global.quiet ? "--quiet" : "--verbose");
    const int status = wait_for(words);
    task.number("exit_code", status);
    if (status == exit_with_warnings) invocation_.answer = status;
    if (status == 0 || status == exit_with_warnings) return true;
    failures_.push_back(fmt::format("'{}' has exited with {}", text, status));
    if (status > highest_own_exit_code) announce_death(failures_.back());
    return false;
  }

  void check_if_due(const ScheduleRequest& request, const GlobalOptions& global,
                    const std::string& profile) {
    if (!request.verify_every && !request.drill_every) return;
    const auto repository = request.repository.open(global, invocation_.store_cancellation);
    const repository::Journal journal(repository);
    const auto& state = journal.state();
    if (state.backups.empty() && !request_.is_dry_run) return;
    if (is_due(state.last_verified, request.verify_every)) run("verify", profile);
    const auto& drill = state.last_drill;
    const auto subject = repository.subject();
    if ((!subject || subject->is_cluster()) &&
        is_due(drill && drill->failure.empty() ? std::optional(drill->time) : std::nullopt,
               request.drill_every))
      run("drill", profile);
  }

  // A repository that cannot be opened does not stop the tasks of the other repository.
  void attempt(const std::function<void()>& tasks) try {
    tasks();
  } catch (const base::Error& error) {
    if (error.kind() == base::ErrorKind::cancelled) throw;
    failures_.emplace_back(error.what());
  }

  void conclude() const {
    invocation_.result.objects("tasks", tasks_);
    if (!failures_.empty()) base::throw_failure(fmt::to_string(fmt::join(failures_, "; ")));
  }

 private:
  // A task that is killed cannot call the hooks itself.
  void announce_death(const std::string& message) const {
    const base::Error error(base::ErrorKind::failed, message);
    TrackedRun run(request_.hooks, invocation_);
    run.begin(request_.repository.location);
    run.end(&error);
    run.announce_outcome(error);
  }

  int wait_for(const std::vector<std::string>& words) const {
    invocation_.cancellation.check();
    base::ChildProcess child(words, STDIN_FILENO,
                             invocation_.options.json ? STDERR_FILENO : STDOUT_FILENO,
                             STDERR_FILENO);
    bool is_told_to_end = false;
    while (true) {
      if (const auto status = child.wait(std::chrono::milliseconds(200))) {
        invocation_.cancellation.check();
        return *status;
      }
      if (invocation_.cancellation.requested() && !std::exchange(is_told_to_end, true))
        child.signal(SIGTERM);
    }
  }

  Invocation& invocation_;
  const ScheduleRequest& request_;
  std::string program_ = std::filesystem::read_symlink("/proc/self/exe");
  std::vector<JsonObject> tasks_;
  std::vector<std::string> failures_;
};

void refuse_options_of_tasks(const CommandLine& command_line) {
  for (const auto& key : command_line.given) {
    if (!base::is_one_of(key, std::array{"config", "drill-every", "dry-run", "json", "profile",
                                         "quiet", "verbose", "verify-every"}))
      base::throw_usage(fmt::format("the commands that 'barge run' starts would not get --{}", key),
                        "put it into the profile");
  }
}

void run_schedule(const ScheduleRequest& request, const CommandLine& command_line,
                  Invocation& invocation) {
  const auto& global = invocation.options;
  refuse_options_of_tasks(command_line);
  if (!request.repository.is_given())
    base::throw_usage("no repository is configured",
                      "name a profile with --profile; see 'man barge.conf'");
  const auto first = global.profile.empty() ? "global" : global.profile;
  if (boost::iends_with(first, second_suffix))
    base::throw_usage("'barge run' covers both repositories of a profile",
                      "leave out " + std::string(second_suffix));
  const bool has_second = Profiles(global.config_file, command_line.keys).has_second(first);
  const InterruptHandler interrupts(invocation);
  Schedule schedule(invocation, request);
  const bool has_backed_up = schedule.run("backup", first);
  const auto second = first + std::string(second_suffix);
  // The second repository must not shrink while it gets nothing new.
  if (has_second && schedule.run("sync", first) && has_backed_up) {
    const auto layers = Profiles(global.config_file, command_line.keys).layers(second, "expire");
    const auto is_rule = [](const auto& each) {
      return each.first.starts_with("keep-") && !switches_off(each.second.back());
    };
    if (std::ranges::any_of(
            layers, [&](const Layer& layer) { return std::ranges::any_of(layer, is_rule); }))
      schedule.run("expire", second);
  }
  schedule.attempt([&] { schedule.check_if_due(request, global, first); });
  if (has_second) {
    schedule.attempt([&] {
      ScheduleRequest own;
      GlobalOptions options;
      read_options_of(
          second, command_line, global.command,
          [&](Options& declared) { declare_schedule(declared, own); }, options);
      own.drill_every.reset();
      schedule.check_if_due(own, options, second);
    });
  }
  schedule.conclude();
}

Action declare_run_options(Options& options) {
  const auto request = std::make_shared<ScheduleRequest>();
  declare_schedule(options, *request);
  return [request, command_line = options.command_line()](Invocation& invocation) {
    run_schedule(*request, *command_line, invocation);
  };
}

}  // namespace

Command run_command() {
  return {"run",
          "Back up, sync, expire, verify and drill, as a profile says",
          {"barge run --profile main", "barge run --profile main --dry-run"},
          declare_run_options};
}

}  // namespace barge::cli

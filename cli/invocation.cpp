#include "cli/invocation.h"

#include <malloc.h>
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "backup/restore/wal_advice.h"
#include "base/text.h"
#include "cli/output/json.h"

namespace barge::cli {
namespace {

constexpr int exit_done = 0;
constexpr int exit_failed = 1;
constexpr int exit_usage = 2;
constexpr int exit_warnings = 3;
constexpr int exit_damaged = 4;
constexpr int exit_locked = 5;
constexpr int exit_stop_recovery = 200;
constexpr int exit_unknown = 3;

int exit_code_for(base::ErrorKind kind, ExitCodes codes) {
  // A standby retries after an ordinary failure, and streams in the meantime. Any other server
  // would treat that exit code as the end of WAL, and would end recovery too early.
  if (codes == ExitCodes::restore_command)
    return backup::is_run_by_standby() ? exit_failed : exit_stop_recovery;
  if (codes == ExitCodes::monitoring) return exit_unknown;
  if (kind == base::ErrorKind::usage) return exit_usage;
  if (kind == base::ErrorKind::locked) return exit_locked;
  return kind == base::ErrorKind::damaged ? exit_damaged : exit_failed;
}

JsonObject describe(Invocation& invocation, const std::optional<base::Error>& failure,
                    int exit_code) {
  const auto& progress = invocation.console.progress();
  JsonObject object;
  object.text("command", invocation.options.command)
      .boolean("ok", !failure)
      .number("exit_code", exit_code)
      .number("entry_count", progress.entries.load())
      .number("files", progress.files.load())
      .number("bytes", progress.bytes.load())
      .number("archive_bytes", progress.archive_bytes.load())
      .number("bytes_sent", progress.sent_bytes.load())
      .number("seconds", std::round(invocation.console.elapsed().count() * 1e6) / 1e6)
      .number("warning_count", invocation.console.warning_count())
      .texts("warnings", invocation.console.warnings())
      .append(invocation.result);
  if (failure) object.object("error", error_as_json(*failure));
  return object;
}

}  // namespace

JsonObject error_as_json(const base::Error& error) {
  return JsonObject()
      .text("message", base::escape(error.what()))
      .text("hint", base::escape(error.hint()));
}

// The text must not contain "|", which starts the performance data in a plug-in's output.
std::string plugin_line(std::string_view state, std::string_view text) {
  auto line = "BARGE " + std::string(state) + " - " + base::escape(text) + '\n';
  std::ranges::replace(line, '|', '/');
  return line;
}

void Invocation::start() {
  if (options.most_memory_bytes) engine::limit_memory(*options.most_memory_bytes);
  const auto jobs = engine::plan_jobs(options.jobs);
  // Each arena keeps the most memory that its threads have ever needed, and by default every thread
  // gets one. The receiver's flushes must not wait for an arena that a low-priority thread holds.
  const auto arenas = static_cast<int>(std::max(jobs / 2, 1U));
  if (options.command != "wal receive")
    ::mallopt(M_ARENA_MAX, arenas);  // NOLINT(concurrency-mt-unsafe)
  console.set_json(options.json);
  console.set_verbosity(options.quiet     ? Verbosity::quiet
                        : options.verbose ? Verbosity::verbose
                                          : Verbosity::normal);
}

engine::Context Invocation::context() {
  return {console, cancellation, engine::plan_jobs(options.jobs), options.most_bytes_per_second,
          has_low_priority};
}

void Invocation::print(const std::string& text) const {
  if (!options.json) (void)std::fputs(text.c_str(), stdout);
}

int Invocation::conclude(const std::optional<base::Error>& failure) {
  console.stop_progress();
  const bool has_warned = console.warning_count() > 0 && options.exit_codes == ExitCodes::usual;
  int exit_code = answer.value_or(has_warned ? exit_warnings : exit_done);
  if (failure) {
    if (options.exit_codes == ExitCodes::monitoring) {
      print(plugin_line("UNKNOWN",
                        failure->what() + (failure->hint().empty() ? "" : "; " + failure->hint())));
    } else {
      console.fail(*failure);
    }
    exit_code = exit_code_for(failure->kind(), options.exit_codes);
  } else if (!summary_verb.empty()) {
    console.summarise(summary_verb);
  }
  if (options.json) {
    const auto line =
        console.json_prefix() + describe(*this, failure, exit_code).dump().substr(1) + '\n';
    (void)std::fputs(line.c_str(), output_holds_data ? stderr : stdout);
  }
  if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && !failure) {
    console.fail(
        {base::ErrorKind::failed, "cannot write standard output: " + base::describe_errno(errno)});
    exit_code = exit_code_for(base::ErrorKind::failed, options.exit_codes);
  }
  if (announce) announce(describe(*this, failure, exit_code));
  return exit_code;
}

}  // namespace barge::cli

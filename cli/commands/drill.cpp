#include "backup/scratch/drill.h"

#include <algorithm>

#include "cli/commands/upkeep_commands.h"
#include "cli/interrupt.h"
#include "cli/options/scratch_options.h"
#include "cli/runs/tracked_run.h"

namespace barge::cli {
namespace {

struct DrillRequest {
  RepositoryOptions repository;
  bool is_latest = false;
  backup::DrillOptions options;
};

void drill(DrillRequest& request, Invocation& invocation, TrackedRun& run) {
  if (std::ranges::count(request.options.queries, "") > 0)
    base::throw_usage("--sql: its value is empty");
  auto& target = request.options.scratch.target;
  target = checked_target(target, request.is_latest);
  const InterruptHandler interrupts(invocation);
  const auto repository = run.open(
      request.repository, [&] { return request.repository.open_to_restore(invocation, false); });
  // A target that someone has typed may be out of reach.
  if (target.backup.empty() && !target.timeline &&
      (target.kind == backup::Target::Kind::none || target.kind == backup::Target::Kind::latest))
    run.expect_success();
  invocation.console.start_progress("drilling");
  const auto result = backup::drill(
      repository, request.options, invocation.context(), [&](const backup::DrillOutcome& outcome) {
        run.record().backup = outcome.backup;
        run.record().recovery = outcome.recovery;
        if (outcome.recovery)
          invocation.result.number("recovery_seconds",
                                   std::chrono::duration<double>(*outcome.recovery).count());
        if (!outcome.has_passed) run.fail();
      });
  invocation.result.append(describe(result));
  invocation.summary_verb = "the drill has passed, on";
}

Action declare_drill_options(Options& options) {
  const auto request = std::make_shared<DrillRequest>();
  request->repository.declare(options);
  declare_scratch(options, request->options.scratch, request->is_latest);
  options.repeated("--sql", "QUERY", request->options.queries,
                   "A query that must return rows, with no false or null; may be repeated");
  options.text("--database", "NAME", request->options.database,
               "The database for --sql (default: postgres)");
  return track_runs(options, [request](Invocation& invocation, TrackedRun& run) {
    drill(*request, invocation, run);
  });
}

}  // namespace

Command drill_command() {
  return {
      "drill",
      "Run a test restore, and check the restored cluster",
      {"barge drill --repo /srv/backups/main",
       R"(barge drill --repo /srv/backups/main --database shop --sql "SELECT count(*) > 0 FROM orders")"},
      declare_drill_options};
}

}  // namespace barge::cli

#include <fmt/format.h>

#include "cli/commands/expiry.h"
#include "cli/commands/upkeep_commands.h"
#include "cli/commands/wal_commands.h"
#include "cli/interrupt.h"
#include "cli/options/repository_options.h"
#include "cli/runs/tracked_run.h"

namespace barge::cli {
namespace {

struct ExpireRequest {
  RepositoryOptions repository;
  backup::ExpireOptions options;
};

void report_decisions(const std::vector<backup::BackupOutcome>& outcomes, bool prints,
                      Invocation& invocation) {
  std::vector<JsonObject> objects;
  for (const auto& [id, journal_status, expires, reasons] : outcomes) {
    const bool is_listed = journal_status == backup::JournalStatus::listed;
    objects.push_back(JsonObject()
                          .text("id", id)
                          .boolean("listed", is_listed)
                          .boolean("expires", expires)
                          .texts("reasons", reasons));
    if (prints) {
      invocation.print(fmt::format("{:<7}{}{}  {}\n", expires ? "expire" : "keep", id,
                                   is_listed ? "" : " (not listed)", fmt::join(reasons, "; ")));
    }
  }
  invocation.result.objects("backups", objects);
}

void expire(const ExpireRequest& request, Invocation& invocation, TrackedRun& run) {
  const auto& options = request.options;
  const bool prints = options.dry_run || invocation.options.verbose;
  check_retention(options.policy);
  if (options.timeline && (options.discards_wal || !options.policy.is_empty())) {
    base::throw_usage("--timeline cannot be combined with --discard-wal or a --keep option");
  }
  if (options.policy.is_empty() && options.backup.empty() && !options.timeline &&
      !options.discards_wal) {
    invocation.console.tell("nothing expires, since neither a --keep option nor --backup is given");
  }
  const InterruptHandler interrupts(invocation);
  const auto repository =
      options.dry_run ? request.repository.open(invocation) : run.open(request.repository);
  const auto report = run_expiry(repository, options, invocation);
  run.record().freed_bytes = report.bytes;
  report_decisions(report.outcomes, prints, invocation);
  if (options.discards_wal && !options.dry_run)
    invocation.console.tell(
        "each backup can now be recovered only to its own end; take a new backup at once");
}

Action declare_expire_options(Options& options) {
  const auto request = std::make_shared<ExpireRequest>();
  request->repository.declare(options);
  declare_retention(options, request->options.policy);
  options.text("--backup", "ID", request->options.backup, "Expire this backup");
  declare_timeline(options, request->options.timeline,
                   "Remove this timeline's branch, with its backups and WAL");
  options.flag("--discard-wal", request->options.discards_wal,
               "Remove all archived WAL, to free space on a full disk");
  declare_wait(options, request->options.wait);
  options.flag("-n,--dry-run", request->options.dry_run,
               "Show why each backup is kept or expired, and change nothing");
  return track_runs(options, [request](Invocation& invocation, TrackedRun& run) {
    expire(*request, invocation, run);
  });
}

}  // namespace

Command expire_command() {
  return {"expire",
          "Remove old backups and WAL",
          {"barge expire --repo /srv/backups/main --keep-daily 7 --keep-monthly 12 --keep-wal 3d "
           "--dry-run",
           "barge expire --repo /srv/backups/main --backup 20260301-130509"},
          declare_expire_options};
}

}  // namespace barge::cli

#include "backup/health/run_health.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "backup/retention/retention.h"

namespace barge::backup {
namespace {

using repository::RunRecord;
using repository::RunState;

// The clocks of different hosts are never compared.
bool has_good_backup_after(const RunRecord& failed, const Status& status) {
  const auto is_later_backup = [&](const repository::Backup& backup) {
    if (failed.journal_number) return backup.number > *failed.journal_number;
    // This also finds the backup of a run that could not record its end.
    return backup.host == failed.host && backup.started >= failed.started &&
           backup.started <= base::now() + clock_slack;
  };
  const auto is_later_run = [&](const RunRecord& run) {
    return run.command == failed.command && run.state == RunState::ok && !run.is_damaged &&
           run.number > failed.number && !failed.journal_number;
  };
  return std::ranges::any_of(status.journal.backups, is_later_backup) ||
         std::ranges::any_of(status.runs, is_later_run);
}

bool is_still_passed_over(const std::string& id, const Status& status) {
  const auto* const backup = status.journal.find(id);
  const auto* const used = status.newest_valid_backup();
  return backup != nullptr && (used == nullptr || used->number < backup->number);
}

std::string describe_failed_run(const RunRecord& run, base::Time now) {
  return fmt::format("the last {} failed {} ago{}: {}", run.command, format_age(now - run.finished),
                     run.host.empty() ? "" : " on " + run.host, run.failure);
}

}  // namespace

const RunRecord* find_failed_backup(const Status& status) {
  for (const auto& run : status.runs | std::views::reverse) {
    // A run that has made its backup can still fail in the expiry.
    if (run.command == "backup" && run.has_failed() && run.backup.empty() &&
        !has_good_backup_after(run, status))
      return &run;
  }
  return nullptr;
}

const RunRecord* find_drill_run(const Status& status) {
  const auto& drill = status.journal.last_drill;
  for (const auto& run : status.runs | std::views::reverse) {
    if (drill && run.command == "drill" && run.started <= drill->time &&
        drill->time <= run.finished)
      return &run;
  }
  return nullptr;
}

std::optional<std::chrono::microseconds> find_recovery_time(const Status& status) {
  const auto* const run = find_drill_run(status);
  return run != nullptr ? run->recovery : std::nullopt;
}

Exposure find_exposure(const Status& status, base::Time now) {
  if (!status.is_restorable()) return {};
  const auto& newest = *status.newest_valid_backup();
  // A plain file may have changed right after it was read.
  auto until = newest.started;
  // A window that ends no later than this says nothing beyond its backups.
  auto backup_end = until;
  if (ClusterRecord::is_in(newest.details)) {
    const auto record = base::from_record<ClusterRecord>(newest.details);
    backup_end = record.stop_time;
    // A standby may lag behind its primary by any amount.
    until =
        record.is_of_primary() ? record.stop_time : std::min(record.stop_time, record.last_commit);
  }
  bool reaches_end = false;
  for (const auto& window : status.windows) {
    if (window.generation != status.generation || status.present.empty() ||
        window.timeline != status.present.front().timeline())
      continue;
    if (window.to > backup_end) until = std::max(until, window.to);
    reaches_end = reaches_end || window.end >= status.present_end;
  }
  const auto* const receiver = status.main_receiver();
  return {std::min(until, now), reaches_end && !status.has_stranded_wal && receiver != nullptr &&
                                    !receiver->is_copy && receiver->is_on_current_history &&
                                    receiver->is_streaming && receiver->is_synchronous &&
                                    !receiver->is_silent(now)};
}

std::vector<Finding> judge_runs(const Status& status, base::Time now) {
  std::vector<Finding> findings;
  const auto* const failed = find_failed_backup(status);
  if (failed != nullptr)
    findings.push_back({Severity::critical, describe_failed_run(*failed, now)});
  const auto* const backup = find_last_run(status.runs, "backup");
  if (failed == nullptr && backup != nullptr && backup->is_damaged)
    findings.push_back({Severity::warning, "the record of the last backup's run is damaged"});
  if (backup != nullptr && backup->has_failed() && !backup->backup.empty() &&
      (!backup->is_passed_over || is_still_passed_over(backup->backup, status)))
    findings.push_back({Severity::warning, backup->failure});
  // A failed sync leaves only its destination behind.
  if (const auto* const sync = find_last_run(status.runs, "sync");
      sync != nullptr && sync->has_failed() && sync->destination.empty())
    findings.push_back({Severity::warning, describe_failed_run(*sync, now)});
  return findings;
}

}  // namespace barge::backup

#include "backup/restore/stop_finder.h"

namespace barge::backup {

using Kind = Target::Kind;

void ReplayNeeds::add(const postgres::WalRecord& record) {
  if (const auto new_limits = record.new_limits()) limits.raise_to(*new_limits);
  if (const auto creation = record.tablespace_creation(); creation && creation->location.empty())
    creates_in_place_tablespace = true;
  copies_database = copies_database || record.database_copy();
  has_extension_records = has_extension_records || record.is_from_extension();
  const auto running = can_take_queries ? std::nullopt : record.running_transactions();
  if (!running) return;
  // XIDs wrap around.
  can_take_queries =
      running->is_complete ||
      (awaited_xid && static_cast<std::int32_t>(running->oldest_xid - *awaited_xid) >= 0);
  if (!awaited_xid) awaited_xid = running->next_xid;
}

bool is_past_target(const Target& target, base::Time time) {
  return target.kind == Kind::time &&
         (time > target.time || (target.is_exclusive && time == target.time));
}

bool StopFinder::take(const postgres::WalRecord& record) {
  const bool is_in_backup = record.lsn < backup_end_;
  const auto ending = record.transaction_end();
  if (!is_in_backup) {
    if (record.lsn >= limit_) return reach_target();
    if (ending && is_past_target(target_, ending->time)) {
      if (ending->time == target_.time) excluded_xid_ = ending->xid;
      return reach_target();
    }
    if (!minimal_wal_start_ && record.begins_minimal_wal()) minimal_wal_start_ = record.lsn;
  }
  const auto prepared = record.prepare_time();
  const bool is_required = is_in_backup || ending ||
                           (target_.kind != Kind::time && target_.kind != Kind::xid) ||
                           (prepared && !is_past_target(target_, *prepared));
  if (is_required && minimal_wal_start_) {
    minimal_wal_barrier_ = minimal_wal_start_;
    return false;
  }
  needs_.add(record);
  follow_drops(record);
  if (ending) drops_.erase(ending->xid);
  if (ending && ending->committed) {
    last_commit_ = ending->time;
    ++commit_count_;
  }
  if (is_required) {
    stop_ = extended_stop_ = {record.lsn, record.end, needs_};
    has_seen_destructive_record_ = false;
  } else if ((prepared || record.advances_sequence()) && !has_seen_destructive_record_ &&
             !minimal_wal_start_) {
    extended_stop_ = {record.lsn, record.end, needs_};
  }
  return record.end < limit_ || reach_target();
}

// Always returns false, so that `take` can return the result.
bool StopFinder::reach_target() {
  stop_ = extended_stop_;
  return false;
}

// DROP DATABASE marks its pg_database row invalid before it has an XID, and later deletes the row.
void StopFinder::follow_drops(const postgres::WalRecord& record) {
  if (record.is_shutdown_checkpoint()) drops_.clear();
  const Drop from_here{record.xid(), record.lsn, commit_count_};
  if (record.removes_directory()) {
    has_seen_destructive_record_ = true;
    if (record.xid() != 0) drops_.emplace(record.xid(), from_here);
  }
  const auto change = record.shared_row_change();
  if (!change) return;
  if (change->kind == postgres::SharedRowChange::Kind::invalidation) {
    has_seen_destructive_record_ = true;
    invalidated_rows_[change->row] = from_here;
  } else if (auto mark = invalidated_rows_.extract(change->row)) {
    mark.mapped().xid = record.xid();
    drops_.emplace(record.xid(), mark.mapped());
  }
}

std::optional<StopFinder::Drop> StopFinder::excluded_drop() const {
  const auto found =
      drops_.find(target_.kind == Kind::xid && target_.is_exclusive ? target_.xid : excluded_xid_);
  if (found == drops_.end() || found->second.start >= stop_.end) return std::nullopt;
  auto drop = found->second;
  drop.later_commits = commit_count_ - drop.later_commits;
  return drop;
}

std::optional<StopFinder::Drop> StopFinder::unfinished_drop() const {
  for (const auto& [xid, drop] : drops_)
    if (drop.start < stop_.end) return Drop{xid, drop.start, commit_count_ - drop.later_commits};
  return std::nullopt;
}

}  // namespace barge::backup

#include "backup/restore/catalog.h"

#include <algorithm>

#include "base/error.h"
#include "postgres/versions.h"

namespace barge::backup {
namespace {

walstream::WalArchive archive_of(const archive::Repository& repository) {
  const auto subject = repository.subject();
  if (subject && subject->is_cluster())
    return {repository, postgres::SegmentSize(subject->wal_segment_bytes)};
  throw base::Error(base::ErrorKind::usage,
                    base::quote(repository.location()) + " has no backup of a cluster",
                    subject ? "it holds plain directories, which 'barge extract --repo' brings back"
                            : "'barge backup' takes one");
}

}  // namespace

Catalog::Catalog(const archive::Repository& repository, const archive::Journal& journal,
                 const base::Cancellation& cancellation)
    : wal_(archive_of(repository), cancellation),
      histories_(wal_.histories()),
      horizons_(journal.state().horizons) {
  for (const auto& backup : journal.backups()) {
    backups_.push_back({backup, ClusterRecord::from(backup.details)});
    postgres::require_version(backups_.back().record.major_version, "the backed-up cluster");
  }
  // Where two servers were promoted to one timeline, the later backup's counts.
  for (auto each = backups_.rbegin(); each != backups_.rend(); ++each) {
    timelines_.insert(each->record.stop_timeline);
    if (!each->record.history.empty())
      histories_.emplace(each->record.stop_timeline, each->record.history);
  }
  std::set<Timeline> named{Timeline::first};
  for (const auto& [timeline, text] : histories_) named.insert(timeline);
  // So that a history that is lost does not hide its timeline.
  named.insert(Timeline{number_of(*named.rbegin()) + 1});
  for (const auto& receiver : wal_.receivers()) named.insert(receiver.timeline);
  for (const auto timeline : named)
    if (!timelines_.contains(timeline) && !wal_.list_once(timeline).empty())
      timelines_.insert(timeline);
  find_abandoned();
}

void Catalog::find_abandoned() {
  std::map<Timeline, Lsn> lowest_later_stops;
  for (auto each = backups_.rbegin(); each != backups_.rend(); ++each) {
    const auto& record = each->record;
    auto& lowest =
        lowest_later_stops.try_emplace(record.stop_timeline, postgres::end_of_time).first->second;
    if (record.stop > lowest) {
      const auto& archived = wal_.list_once(record.stop_timeline);
      if (archived.empty() || archived.back().end() < record.stop)
        abandoned_.insert(each->backup.id);
    } else if (record.kind != BackupKind::standby && !record.was_in_recovery) {
      lowest = record.stop;
    }
  }
}

postgres::TimelineHistory Catalog::history(Timeline timeline) const {
  const auto found = histories_.find(timeline);
  return postgres::TimelineHistory(timeline,
                                   found == histories_.end() ? std::string_view() : found->second);
}

std::vector<postgres::TimelineHistory> Catalog::lines() const {
  std::vector<postgres::TimelineHistory> lines;
  lines.reserve(timelines_.size());
  for (const auto timeline : timelines_) lines.push_back(history(timeline));
  return lines;
}

bool Catalog::leads_to(const ClusterBackup& backup, const postgres::TimelineHistory& line) {
  const auto& record = backup.record;
  const auto* span = line.find(record.stop_timeline);
  if (span == nullptr || line.at(record.stop - 1).timeline > record.stop_timeline) return false;
  return record.history.empty() ||
         postgres::TimelineHistory(record.stop_timeline, record.history).spans().back().begin ==
             span->begin;
}

Lsn Catalog::known_end(const postgres::TimelineHistory& line) const {
  auto end = line.spans().back().begin;
  for (const auto& backup : backups_)
    if (leads_to(backup, line) && !is_abandoned(backup)) end = std::max(end, backup.record.stop);
  for (const auto& receiver : wal_.receivers()) {
    if (receiver.timeline == line.timeline()) end = std::max(end, receiver.stored_end);
  }
  return end;
}

Lsn Catalog::horizon(Timeline timeline) const {
  const auto found = horizons_.find(number_of(timeline));
  return {found == horizons_.end() ? 0 : found->second};
}

Lsn Catalog::skip_expired(const postgres::TimelineHistory& line, Lsn lsn) const {
  for (const auto& span : line.spans())
    if (lsn >= span.begin) lsn = std::max(lsn, std::min(horizon(span.timeline), span.end));
  return lsn;
}

}  // namespace barge::backup

#include "backup/catalog/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "backup/catalog/conflicts.h"
#include "backup/catalog/removed_branch.h"
#include "postgres/versions.h"
#include "transport/store/ask_ahead.h"
#include "walstream/segments/wal_writer.h"

namespace barge::backup {

std::string ClusterBackup::source() const {
  return walstream::source_of(record.host, record.data_directory);
}

Catalog::Catalog(const repository::Repository& repository, const repository::Journal& journal,
                 const base::Cancellation& cancellation,
                 const std::optional<std::string>& generation_id, ComparedBackups proof)
    : generations_(repository, journal),
      wal_({repository, *generations_.find(generation_id.value_or(generations_.present().id))},
           cancellation),
      horizons_(journal.state().horizons),
      marks_(journal.state().damaged_objects) {
  {
    // `find_timelines` nearly always wants these listings.
    const auto list_ahead = [&](Timeline timeline, bool is_wanted) {
      return transport::ask_ahead(repository.store(), [=, this] {
        if (is_wanted) wal_.list_once(timeline);
      });
    };
    const auto next = list_ahead(Timeline{number_of(wal_.newest_timeline()) + 1}, true);
    const auto first =
        list_ahead(Timeline::first, journal.backups().empty() && wal_.receivers().empty() &&
                                        wal_.recorded_ends().empty());
    records_ = read_timeline_records(wal_.archive());
  }
  std::ranges::copy_if(generations_.adoptions(), std::back_inserter(adoptions_),
                       [&](const auto& each) { return each.generation == generation().id; });
  for (const auto& backup : journal.backups()) {
    auto record = base::from_record<ClusterRecord>(backup.details);
    postgres::require_version(record.major_version, "the backed-up cluster");
    if (record.generation == generation().id) backups_.push_back({backup, std::move(record)});
  }
  choose_histories();
  find_conflicts(*this, backups_, marks_, proof);
  find_timelines();
  find_removed(journal);
}

// Two servers can be promoted to the same timeline. The archive's history file then wins. If the
// archive has none, the later backup's history wins, since the gate admits the second server only
// after the first has been abandoned.
void Catalog::choose_histories() {
  const auto add = [&](Timeline timeline, const std::string& text) {
    const TimelineHistory line(timeline, text);
    histories_.emplace(timeline, text);
    for (const auto& span : line.spans())
      known_histories_.emplace(span.timeline, line.up_to(span.timeline));
  };
  for (const auto& [timeline, text] : wal_.histories()) add(timeline, text);
  for (auto& each : backups_ | std::views::reverse) {
    if (each.record.history.empty()) continue;
    const auto line = each.record.line();
    const auto is_taken = [&](const postgres::TimelineSpan& span) {
      return !walstream::Branch{span.timeline, span.begin}.is_on(history(span.timeline));
    };
    if (std::ranges::any_of(line.spans(), is_taken)) {
      each.conflict = Conflict::settled;
    } else {
      add(line.timeline(), each.record.history);
    }
  }
  for (const auto& adoption : adoptions_)
    if (!adoption.history.empty() && !known_history(adoption.branch.timeline))
      add(adoption.branch.timeline, adoption.history);
}

void Catalog::find_timelines() {
  for (const auto& each : backups_)
    if (!each.is_stray()) timelines_.insert(each.record.stop_timeline);
  for (const auto& receiver : wal_.receivers())
    if (receiver.timeline != Timeline{}) timelines_.insert(receiver.timeline);
  for (const auto& segment : wal_.recorded_ends()) timelines_.insert(segment.timeline);
  for (const auto& adoption : adoptions_)
    if (adoption.branch.is_on(history(adoption.branch.timeline)))
      timelines_.insert(adoption.branch.timeline);
  std::set<Timeline> named{Timeline::first};
  for (const auto& [timeline, line] : known_histories_) named.insert(timeline);
  for (const auto& record : records_) named.insert(record.timeline);
  // Also try the next number, so that a lost history file does not hide its timeline.
  named.insert(Timeline{number_of(*named.rbegin()) + 1});
  for (const auto timeline : named)
    if (!timelines_.contains(timeline) && !wal_.list_once(timeline).empty())
      timelines_.insert(timeline);
}

void Catalog::find_removed(const repository::Journal& journal) {
  for (const auto& record : journal.state().removed_branches) {
    const auto removed = base::from_record<RemovedBranch>(record);
    const auto line = history(removed.branch.timeline);
    const auto is_adopted_since = [&](const walstream::Adoption& adoption) {
      return adoption.sequence > removed.sequence && adoption.branch.timeline == line.timeline();
    };
    if (removed.generation == generation().id && removed.branch.is_on(line) &&
        reach(line) <= removed.end && std::ranges::none_of(adoptions_, is_adopted_since))
      removed_.insert(line.timeline());
  }
  const auto all = lines();
  for (auto& each : backups_) {
    const auto is_reached = [&](const TimelineHistory& line) { return leads_to(each, line); };
    if (is_removed(each.record.stop_timeline) && std::ranges::none_of(all, is_reached))
      each.conflict = Conflict::settled;
  }
}

const ClusterBackup* Catalog::find(const std::string& id) const {
  const auto found =
      std::ranges::find_if(backups_, [&](const auto& each) { return each.backup.id == id; });
  return found == backups_.end() ? nullptr : &*found;
}

std::optional<TimelineHistory> Catalog::known_history(Timeline timeline) const {
  const auto found = known_histories_.find(timeline);
  return found == known_histories_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<TimelineHistory> Catalog::lines() const {
  std::vector<TimelineHistory> lines;
  for (const auto timeline : timelines_)
    if (!is_removed(timeline)) lines.push_back(history(timeline));
  return lines;
}

Timeline Catalog::highest_used_timeline() const {
  auto highest = timelines_.empty() ? Timeline::first : *timelines_.begin();
  for (const auto& [timeline, text] : histories_) highest = std::max(highest, timeline);
  for (const auto& record : records_) highest = std::max(highest, record.timeline);
  for (const auto& each : backups_) highest = std::max(highest, each.record.stop_timeline);
  return highest;
}

bool Catalog::leads_to(const ClusterBackup& backup, const TimelineHistory& line) {
  const auto& record = backup.record;
  const auto* span = line.find(record.stop_timeline);
  if (span == nullptr || line.at(record.stop - 1).timeline > record.stop_timeline) return false;
  return record.history.empty() || record.line().fork() == span->begin;
}

Lsn Catalog::known_end(const TimelineHistory& line) const {
  auto end = line.fork();
  for (const auto& backup : backups_)
    if (!backup.is_stray() && leads_to(backup, line)) end = std::max(end, backup.record.stop);
  for (const auto& receiver : wal_.receivers())
    if (receiver.timeline == line.timeline()) end = std::max(end, receiver.stored_end);
  for (const auto& segment : wal_.recorded_ends())
    if (segment.timeline == line.timeline())
      end = std::max(end, wal_.segment_size().end_of(segment));
  return end;
}

Lsn Catalog::reach(const TimelineHistory& line) const {
  const auto& segments = wal_.list_once(line.timeline());
  return std::max(known_end(line), segments.empty() ? Lsn{} : segments.back().end());
}

Lsn Catalog::horizon(Timeline timeline) const {
  const auto found = horizons_.find(wal_.archive().horizon_key(timeline));
  return {found == horizons_.end() ? 0 : found->second};
}

Lsn Catalog::skip_expired(const TimelineHistory& line, Lsn lsn) const {
  for (const auto& span : line.spans())
    if (lsn >= span.begin) lsn = std::max(lsn, std::min(horizon(span.timeline), span.end));
  return lsn;
}

std::string Catalog::dispute_mark(Timeline timeline) const {
  const auto& all = generations_.adoptions();
  return fmt::format("dispute:{}:{}", all.empty() ? "" : all.back().id, number_of(timeline));
}

bool Catalog::is_damaged(postgres::SegmentId segment) const {
  return marks_.contains(wal_.archive().mark_of(wal_.segment_size().name_of(segment)));
}

}  // namespace barge::backup

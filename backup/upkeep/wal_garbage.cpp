#include "backup/upkeep/wal_garbage.h"

#include <algorithm>

namespace barge::backup {
namespace {

using Anchors = std::vector<const ClusterBackup*>;

// Where the WAL of each timeline begins that one of the anchors replays, on whichever line.
std::map<Timeline, std::optional<Lsn>> find_first_needed(const Catalog& catalog,
                                                         const Anchors& anchors) {
  std::map<Timeline, std::optional<Lsn>> firsts;
  for (const auto& line : catalog.lines()) {
    auto start = postgres::end_of_time;
    for (const auto* anchor : anchors) {
      if (anchor->record.start < start && Catalog::leads_to(*anchor, line))
        start = catalog.wal().segment_size().start_of(anchor->record.start);
    }
    for (const auto& span : line.spans()) {
      auto& first = firsts[span.timeline];
      if (span.end > start) first = std::min(first.value_or(start), start);
    }
  }
  return firsts;
}

// One that no anchor leads to may be the cluster's own, with its first backup under way. Without a
// history, nothing is known of where it leads.
bool is_left_behind(const Catalog& catalog, const Anchors& anchors,
                    const TimelineActivity& activity, Timeline timeline) {
  const auto is_later = [&](const auto* anchor) { return anchor->record.stop_timeline > timeline; };
  return std::ranges::any_of(anchors, is_later) && activity.at(timeline) != base::Time::max() &&
         (catalog.histories().contains(timeline) || timeline == *catalog.timelines().rbegin());
}

// Those that another receiver has replaced before any anchor began.
std::vector<std::string> find_retired_spools(const Catalog& catalog, const Anchors& anchors) {
  const auto& receivers = catalog.wal().receivers();
  std::vector<std::string> retired;
  for (const auto& receiver : receivers) {
    if (std::ranges::any_of(receivers,
                            [&](const auto& other) { return other.time > receiver.time; }) &&
        std::ranges::all_of(anchors, [&](const auto* anchor) {
          return anchor->backup.started > receiver.time + 2 * receiver.interval;
        })) {
      retired.push_back(receiver.spool_id);
    }
  }
  return retired;
}

}  // namespace

TimelineActivity find_activity(const Catalog& catalog) {
  TimelineActivity activity;
  for (const auto timeline : catalog.timelines()) {
    auto& last = activity[timeline];
    for (const auto& held : catalog.wal().list_from({timeline, {}}))
      if (held.commits) last = std::max(last, held.commits->latest);
  }
  if (!activity.empty()) activity.rbegin()->second = base::Time::max();
  const auto& receivers = catalog.wal().receivers();
  const auto latest = std::ranges::max_element(receivers, {}, &walstream::ReceiverRecord::time);
  if (latest != receivers.end() && activity.contains(latest->timeline))
    activity[latest->timeline] = base::Time::max();
  return activity;
}

WalGarbage find_wal_garbage(const Catalog& catalog, const TimelineActivity& activity,
                            const std::set<std::string>& anchor_ids) {
  Anchors anchors;
  for (const auto& each : catalog.backups())
    if (anchor_ids.contains(each.backup.id)) anchors.push_back(&each);
  if (anchors.empty()) return {};

  const auto& archive = catalog.wal().archive();
  const auto size = archive.segment_size();
  WalGarbage garbage;
  std::map<Timeline, Lsn> limits;
  const auto firsts = find_first_needed(catalog, anchors);
  for (const auto timeline : catalog.timelines()) {
    const auto first_needed = firsts.at(timeline);
    if (!first_needed && !is_left_behind(catalog, anchors, activity, timeline)) continue;
    auto& limit = limits[timeline];
    archive.list_from({timeline, {}}, [&](const walstream::SegmentCopy& copy) {
      if (first_needed && copy.id.start >= *first_needed) return;
      garbage.objects.push_back({copy.name(size).text(), copy.stored_bytes});
      limit = size.end_of(copy.id);
    });
    limit = first_needed.value_or(limit);
    if (limit > catalog.horizon(timeline)) garbage.horizons[number_of(timeline)] = limit.value;
  }
  garbage.segments = garbage.objects.size();

  for (const auto& name : archive.other_files()) {
    const auto id = size.parse_name(name.substr(0, 24));
    if (id && id->start < limits[id->timeline])
      garbage.objects.push_back({walstream::object_of_file(name).text()});
  }
  for (const auto& gap : walstream::read_gaps(catalog.repository()))
    if (gap.end <= limits[gap.timeline]) garbage.objects.push_back({gap.name().text()});
  for (const auto& name : walstream::outdated_receiver_records(
           catalog.repository(), find_retired_spools(catalog, anchors)))
    garbage.objects.push_back({name.text()});
  return garbage;
}

}  // namespace barge::backup

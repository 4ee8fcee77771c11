#include "backup/health/wal_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/damage.h"
#include "engine/ordered_map.h"

namespace barge::backup {
namespace {

// Returns the backups whose recovery passes through the WAL of `timeline` just before `end`.
std::vector<std::string> backups_before(const Catalog& catalog, Timeline timeline, Lsn end) {
  const auto history = catalog.history(timeline);
  std::vector<std::string> ids;
  for (const auto& each : catalog.backups())
    if (!each.is_stray() && each.record.stop < end && Catalog::leads_to(each, history))
      ids.push_back(each.backup.id);
  return ids;
}

std::vector<walstream::Gap> gaps_on(const Catalog& catalog,
                                    const postgres::TimelineHistory& history) {
  std::vector<walstream::Gap> gaps;
  std::optional<Lsn> end;
  const auto reach = [&](Lsn next) {
    if (end) end = catalog.skip_expired(history, *end);
    if (end && *end < next) gaps.push_back({history.at(*end).timeline, *end, next});
  };
  for (const auto& segment : catalog.wal().list_along_history(history)) {
    reach(segment.id.start);
    end = segment.end();
  }
  for (const auto& receiver : catalog.wal().receivers()) {
    if (receiver.timeline != history.timeline()) continue;
    if (!end) end = catalog.wal().segment_size().start_of(receiver.stored_end - 1);
    reach(receiver.stored_end);
  }
  for (const auto& last : catalog.wal().recorded_ends()) {
    const auto last_end = catalog.wal().segment_size().end_of(last);
    if (last.timeline != history.timeline() || last_end <= end) continue;
    if (!end) end = last.start;
    reach(last_end);
    end = last_end;
  }
  return gaps;
}

// A single scanner reads all the segments, so that records that span two segments are checked too.
void check_segments(const Catalog& catalog, Timeline timeline, const repository::Sample* sample,
                    const engine::Context& context,
                    std::vector<repository::DamagedObject>& faults) {
  const auto size = catalog.wal().segment_size();
  const auto segments = catalog.wal().list_from({timeline, {}});
  std::set<postgres::SegmentId> sampled;
  if (const auto& archive = catalog.wal().archive();
      sample != nullptr && !sample->is_everything()) {
    archive.list_from({timeline, {}}, [&](const walstream::SegmentCopy& copy) {
      if (sample->includes(archive.object_of(copy).text())) sampled.insert(copy.id);
    });
  }
  std::vector<std::optional<std::string>> problems(segments.size());
  const auto read = [&](std::uint64_t index) {
    const auto& segment = segments[index];
    std::optional<base::Buffer> bytes;
    problems[index] = base::damage_in([&] {
      if (segment.is_contradicted) walstream::throw_contradiction(size.name_of(segment.id));
      if (sample != nullptr && (sample->is_everything() || sampled.contains(segment.id)))
        bytes = catalog.wal().read(segment.id);
    });
    return std::move(bytes).value_or(base::Buffer());
  };
  postgres::WalScanner scanner;
  const auto check = [&](std::uint64_t index, const base::Buffer& bytes) {
    const auto& segment = segments[index];
    auto& problem = problems[index];
    if (!bytes.empty())
      problem = base::damage_in(
          [&] { walstream::check_segment(scanner, segment.id, bytes.bytes(), size); });
    if (problem)
      faults.push_back(
          {size.name_of(segment.id), *problem, backups_before(catalog, timeline, segment.end())});
    return true;
  };
  engine::ordered_map(segments.size(), size.bytes(), context, read, check);
}

}  // namespace

std::vector<WalGap> find_gaps(const Catalog& catalog) {
  const auto recorded = walstream::read_gaps(catalog.wal().archive());
  std::map<std::pair<Lsn, Timeline>, WalGap> found;
  for (const auto& history : catalog.lines()) {
    for (const auto& gap : gaps_on(catalog, history)) {
      const auto covers = [&](const walstream::Gap& other) {
        return other.timeline == gap.timeline && other.begin <= gap.begin && other.end >= gap.end;
      };
      const auto follows = [&](const ClusterBackup& each) {
        return !each.is_stray() && Catalog::leads_to(each, history) &&
               each.record.end_of_own_wal_on(history) >= gap.end;
      };
      const std::pair place(gap.begin, gap.timeline);
      if (found.contains(place)) continue;
      auto& added = found[place] = {gap, std::ranges::any_of(recorded, covers),
                                    backups_before(catalog, gap.timeline, gap.end)};
      for (const auto& each : catalog.backups()) {
        if (!follows(each)) continue;
        added.is_superseded = true;
        std::erase(added.backups, each.backup.id);
      }
    }
  }
  std::vector<WalGap> gaps;
  gaps.reserve(found.size());
  for (auto& [place, gap] : found) gaps.push_back(std::move(gap));
  return gaps;
}

std::vector<repository::DamagedObject> check_gaps(const Catalog& catalog) {
  const auto size = catalog.wal().segment_size();
  std::vector<repository::DamagedObject> faults;
  for (const auto& gap : find_gaps(catalog)) {
    if (!gap.is_fault()) continue;
    faults.push_back({size.name_of({gap.timeline, size.start_of(gap.begin)}),
                      fmt::format("WAL is missing from {} to {} on timeline {}", gap.begin.text(),
                                  gap.end.text(), number_of(gap.timeline)),
                      gap.backups});
  }
  return faults;
}

std::vector<repository::DamagedObject> check_wal(const Catalog& catalog,
                                                 const repository::Sample* sample,
                                                 const engine::Context& context) {
  std::vector<repository::DamagedObject> faults;
  for (const auto& [name, problem] : catalog.wal().damage()) faults.push_back({name, problem});
  for (const auto timeline : catalog.timelines()) {
    const auto oldest = *catalog.timelines().rbegin();
    if (!catalog.histories().contains(timeline) && timeline != oldest &&
        !catalog.is_removed(timeline) && !catalog.wal().list_once(timeline).empty()) {
      const auto name = postgres::history_name(timeline);
      if (!catalog.wal().damage().contains(name)) faults.push_back({name, name + " is missing"});
    }
    check_segments(catalog, timeline, sample, context, faults);
  }
  return faults;
}

}  // namespace barge::backup

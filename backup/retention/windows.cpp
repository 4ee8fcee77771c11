#include "backup/retention/windows.h"

#include <algorithm>
#include <ranges>

#include "base/damage.h"
#include "walstream/segments/minimal_wal.h"

namespace barge::backup {
namespace {

using postgres::TimelineHistory;
using Run = std::span<const walstream::AvailableSegment>;

std::vector<Run> runs_in(Run segments) {
  std::vector<Run> runs;
  while (!segments.empty()) {
    std::size_t count = 1;
    while (count < segments.size() && segments[count].id.start == segments[count - 1].end())
      ++count;
    runs.push_back(segments.first(count));
    segments = segments.subspan(count);
  }
  return runs;
}

std::optional<base::Time> read_last_commit(const Catalog& catalog,
                                           const walstream::AvailableSegment& held) {
  std::optional<base::Time> last;
  base::damage_in([&] {
    const auto bytes = catalog.wal().read(held.id).value_or(base::Buffer());
    postgres::WalScanner().scan(
        held.id.start, bytes.bytes().first(std::min(bytes.size(), held.bytes)),
        [&](const postgres::WalRecord& record) { last = std::max(last, record.commit_time()); });
  });
  return last;
}

// The commit times in a segment's object name include commits after a timeline switch, and a commit
// whose record continues in the next segment. In those cases the segment itself is read.
std::optional<base::Time> find_last_commit(const Catalog& catalog, const TimelineHistory& history,
                                           Run run) {
  for (const auto& held : run | std::views::reverse) {
    const bool is_cut = history.find(held.id.timeline)->end <= held.end();
    const bool is_unclear = held.is_in_spool || (held.commits && (is_cut || &held == &run.back()));
    auto last = held.commits && !is_cut ? std::optional(held.commits->latest) : std::nullopt;
    if (is_unclear && catalog.repository().can_read_content())
      last = read_last_commit(catalog, held);
    if (last) return last;
  }
  return std::nullopt;
}

base::Time find_last_commit_before(const Catalog& catalog, const TimelineHistory& history, Run run,
                                   Lsn end) {
  std::vector<walstream::AvailableSegment> earlier;
  for (auto held : run) {
    if (held.id.start >= end) break;
    held.bytes = std::min(held.bytes, end - held.id.start);
    // The commit times in the segment's object name include the commits after `end`.
    if (held.end() == end && !catalog.repository().can_read_content()) held.commits.reset();
    earlier.push_back(held);
  }
  return find_last_commit(catalog, history, earlier).value_or(base::Time());
}

base::Time find_latest_target_time(const Catalog& catalog, const TimelineHistory& history, Run run,
                                   bool is_last) {
  auto reach = find_last_commit(catalog, history, run);
  for (const auto& receiver : catalog.wal().receivers()) {
    if (is_last && receiver.timeline == history.timeline() &&
        run.back().end() >= catalog.known_end(history))
      reach = std::max(reach, receiver.complete_until());
  }
  return reach.value_or(base::Time());
}

std::vector<Window> windows_on(const Catalog& catalog, const TimelineHistory& history,
                               const std::set<std::string>& damaged) {
  std::vector<const ClusterBackup*> backups;
  for (const auto& each : catalog.backups())
    if (!damaged.contains(each.backup.id) && !each.is_stray() && Catalog::leads_to(each, history))
      backups.push_back(&each);
  std::ranges::stable_sort(backups, {}, [](const auto* each) { return each->record.stop; });
  auto segments = catalog.wal().list_along_history(history);
  std::erase_if(segments, [&](const auto& held) {
    return held.is_contradicted || catalog.is_damaged(held.id);
  });
  const auto runs = runs_in(segments);
  const auto minimal_starts = walstream::read_minimal_wal_starts(catalog.wal().archive(), history);

  std::vector<Window> windows;
  for (const auto* each : backups) {
    const auto& backup = each->backup;
    const auto& record = each->record;
    if (!windows.empty() && record.stop <= windows.back().end) {
      windows.back().backups.push_back(backup.id);
      continue;
    }
    auto& window = windows.emplace_back(Window{history.timeline(),
                                               record.stop_time,
                                               record.stop_time,
                                               record.stop,
                                               record.stop,
                                               {backup.id},
                                               catalog.generation().number});
    // A backup whose WAL has expired stands alone, even next to WAL that is kept for a later one.
    const bool stands_alone =
        each != backups.back() && catalog.skip_expired(history, record.stop) > record.stop;
    const auto own_end = stands_alone ? record.stop : record.end_of_own_wal_on(history);
    for (const auto& run : runs) {
      if (run.front().id.start > own_end || run.back().end() < window.begin) continue;
      if (record.has_minimal_wal) break;
      if (const auto cut = std::ranges::lower_bound(minimal_starts, window.begin);
          cut != minimal_starts.end() && *cut < run.back().end()) {
        window.end = *cut;
        window.to = std::max(window.to, find_last_commit_before(catalog, history, run, *cut));
        break;
      }
      window.end = run.back().end();
      window.to =
          std::max(window.to, find_latest_target_time(catalog, history, run, &run == &runs.back()));
    }
  }
  // A window that ends before this timeline begins belongs to the parent timeline.
  std::erase_if(windows,
                [&](const Window& window) { return window.end <= history.spans().back().begin; });
  return windows;
}

}  // namespace

std::vector<Window> find_windows(const Catalog& catalog, const std::set<std::string>& damaged) {
  std::vector<Window> windows;
  const auto lines = catalog.lines();
  for (const auto& history : lines | std::views::reverse)
    std::ranges::move(windows_on(catalog, history, damaged), std::back_inserter(windows));
  return windows;
}

}  // namespace barge::backup

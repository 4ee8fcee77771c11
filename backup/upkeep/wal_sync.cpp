#include "backup/upkeep/wal_sync.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "backup/upkeep/wal_check.h"
#include "base/damage.h"
#include "base/rate_limit.h"
#include "walstream/segments/copy_mark.h"
#include "walstream/segments/wal_push.h"

namespace barge::backup {
namespace {

using Clock = std::chrono::steady_clock;

void copy_small_files(const Catalog& first, const Catalog& second,
                      std::vector<std::string>& problems) {
  const auto& target = second.wal().archive();
  for (const auto& [timeline, text] : first.wal().histories()) {
    const auto name = postgres::history_name(timeline);
    if (!second.wal().histories().contains(timeline) ||
        second.wal().histories().at(timeline) != text)
      refuse_contradiction(target.store_file(name, base::as_bytes(text)), second.repository(),
                           name);
  }
  const auto held = target.other_files();
  for (const auto& name : first.wal().archive().other_files()) {
    const auto id = target.segment_size().parse_name(name.substr(0, 24));
    if (std::ranges::binary_search(held, name) || (id && id->start < second.horizon(id->timeline)))
      continue;
    const auto problem = base::damage_in([&] {
      if (const auto content = first.wal().archive().read_file(name))
        target.store_file(name, content->bytes());
    });
    if (problem) problems.push_back(*problem);
  }
}

std::vector<postgres::SegmentId> find_unsent(const Catalog& first, const Catalog& second) {
  std::vector<postgres::SegmentId> unsent;
  for (const auto timeline : first.timelines() | std::views::reverse) {
    const postgres::SegmentId start{timeline, second.horizon(timeline)};
    std::map<Lsn, std::uint64_t> held_bytes;
    second.wal().archive().list_from(
        start, [&](const auto& copy) { held_bytes[copy.id.start] = copy.bytes; });
    for (const auto& held : first.wal().list_from(start))
      if (held.bytes > held_bytes[held.id.start]) unsent.push_back(held.id);
  }
  return unsent;
}

// The second has all that it will get of that WAL, and must not look for the first's spools.
void copy_receivers(const Catalog& first, const Catalog& second) {
  for (auto receiver : first.wal().receivers()) {
    const auto is_known = [&](const auto& other) { return other.time >= receiver.time; };
    if (std::ranges::any_of(second.wal().receivers(), is_known)) continue;
    receiver.spool_path.clear();
    store_receiver_record(second.repository(), receiver);
  }
}

// Those that no later run can fill.
void record_gaps(const Catalog& first, const Catalog& second, base::Events& events) {
  const auto recorded = walstream::read_gaps(first.repository());
  for (const auto& gap : find_gaps(second)) {
    const auto overlaps = [&](const auto& other) {
      return other.timeline == gap.timeline && other.begin < gap.end && other.end > gap.begin;
    };
    const bool has_expired = first.horizon(gap.timeline) > gap.begin;
    if (gap.is_recorded || (!has_expired && std::ranges::none_of(recorded, overlaps))) continue;
    store_gap(second.repository(), gap);
    if (!has_expired) continue;
    events.warn(fmt::format("the WAL from {} to {} had expired before it was copied",
                            gap.begin.text(), gap.end.text()),
                "sync more often, or keep more WAL in the first repository");
  }
}

}  // namespace

std::uint64_t sync_wal(const Catalog& first, const archive::Repository& second,
                       const archive::Journal& second_journal, const archive::Context& context,
                       std::vector<std::string>& problems) {
  const Catalog before(second, second_journal, context.cancellation);
  const auto size = first.wal().segment_size();
  for (const auto& [name, problem] : first.wal().damage()) problems.push_back(problem);
  copy_small_files(first, before, problems);

  std::uint64_t count = 0;
  base::RateLimit limit(context.most_bytes_per_second, Clock::now());
  for (const auto id : find_unsent(first, before)) {
    std::optional<base::Buffer> bytes;
    if (const auto problem = base::damage_in([&] { bytes = first.wal().read(id); }))
      problems.push_back(*problem);
    if (!bytes) continue;
    context.cancellation.sleep_until(limit.admit(bytes->size(), Clock::now()));
    const auto commits = walstream::summarise(id.start, bytes->bytes()).commits;
    refuse_contradiction(before.wal().archive().store(id, bytes->bytes(), commits,
                                                      walstream::OnContradiction::store_nothing),
                         second, size.name_of(id));
    context.events.progress().bytes += bytes->size();
    ++count;
  }
  copy_receivers(first, before);
  if (const auto problem =
          base::damage_in([&] { walstream::copy_adoptions(first.repository(), second); }))
    problems.push_back(*problem);
  record_gaps(first, Catalog(second, second_journal, context.cancellation), context.events);
  return count;
}

}  // namespace barge::backup

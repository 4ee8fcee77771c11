#include "backup/sync/wal_sync.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "backup/catalog/backup_wal.h"
#include "backup/catalog/continuity.h"
#include "backup/catalog/removed_branch.h"
#include "backup/catalog/wal_times.h"
#include "backup/health/restore_check.h"
#include "backup/health/wal_check.h"
#include "backup/retention/retention.h"
#include "backup/sync/segment_transfer.h"
#include "base/damage.h"
#include "walstream/segments/copy_mark.h"
#include "walstream/segments/wal_push.h"

namespace barge::backup {
namespace {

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
  for (const auto& record : first.timeline_records())
    if (std::ranges::count(second.timeline_records(), record) == 0)
      store_timeline_record(target, record);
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

std::vector<postgres::SegmentId> find_unsent_segments(const Catalog& first, const Catalog& second) {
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

// Records the gaps in the second repository's WAL that no later sync can fill.
void record_gaps(const Catalog& first, const Catalog& second, base::Events& events) {
  const auto recorded = walstream::read_gaps(first.wal().archive());
  for (const auto& gap : find_gaps(second)) {
    const auto overlaps = [&](const auto& other) {
      return other.timeline == gap.timeline && other.begin < gap.end && other.end > gap.begin;
    };
    const bool has_expired = first.horizon(gap.timeline) > gap.begin;
    if (gap.is_recorded || (!has_expired && std::ranges::none_of(recorded, overlaps))) continue;
    store_gap(second.wal().archive(), gap);
    if (!has_expired) continue;
    events.warn(fmt::format("the WAL from {} to {} had expired before it was copied",
                            gap.begin.text(), gap.end.text()),
                "sync more often, or keep more WAL in the first repository");
  }
}

// Describes one timeline history of the first repository as if it were a server.
walstream::WalWriter describe_as_server(const Catalog& first,
                                        const TimelineHistory& timeline_history) {
  // At the primary's last known activity, its WAL did not go past the end of this timeline history.
  auto as_of = last_archived_commit(first, timeline_history.spans().back());
  for (const auto& each : first.backups())
    if (!each.is_stray() && each.record.is_of_primary() &&
        each.record.stop_timeline == timeline_history.timeline())
      as_of = std::max(as_of, std::optional(each.record.start_time));
  auto end = first.reach(timeline_history);
  for (const auto& each : first.backups())
    if (!each.is_stray() && each.record.stop_timeline == timeline_history.timeline())
      end = std::max(end, each.record.end_of_own_wal());
  const auto read = [&first](postgres::SegmentId id, std::uint64_t most_bytes) {
    base::Buffer bytes;
    base::damage_in([&] {
      bytes = first.wal().read(id).value_or(base::Buffer());
      const auto has_more = [&](const ClusterBackup& each) {
        return !each.is_stray() && each.record.stop_timeline == id.timeline &&
               each.record.start < first.wal().segment_size().end_of(id) &&
               each.record.stop > id.start + bytes.size();
      };
      const auto backup = std::ranges::find_if(first.backups() | std::views::reverse, has_more);
      if (backup.base() == first.backups().begin()) return;
      bytes = read_backup_wal({first.repository(), backup->backup.id}, backup->record, id.start);
    });
    bytes.truncate(std::min(bytes.size(), most_bytes));
    return bytes;
  };
  return {.description = base::quote(first.repository().location()),
          .subject = first.generation().subject,
          .history = timeline_history,
          .is_primary = as_of.has_value(),
          .as_of = as_of,
          .end = [end] { return end; },
          .read_file = read};
}

}  // namespace

void check_same_history(const Catalog& first, const repository::Repository& second,
                        const repository::Journal& second_journal,
                        const base::Cancellation& cancellation) {
  const auto& generation = first.generation().id;
  if (walstream::Generations(second, second_journal).find(generation) == nullptr) return;
  const Catalog held(second, second_journal, cancellation, generation);
  auto oldest = postgres::max_lsn;
  for (const auto& each : first.backups()) oldest = std::min(oldest, each.record.start);
  // If the first repository has found a backup to be stray, the copy of that backup is stray too.
  const auto is_copied_stray = [&](const ClusterBackup& each) {
    const auto* copy = held.find(each.backup.id);
    return each.is_stray() && copy != nullptr && !copy->is_stray();
  };
  for (const auto& timeline_history : first.lines()) {
    const auto refusal =
        prove_continuity(held, describe_as_server(first, timeline_history), oldest).refusal;
    if (!refusal || std::ranges::any_of(first.backups(), is_copied_stray)) continue;
    throw walstream::Refusal(
        base::ErrorKind::failed,
        fmt::format("{} holds another history: {}", base::quote(second.location()),
                    refusal->what()),
        "the two repositories were written by different servers, or a server was rolled back. "
        "Nothing was copied; sync into a new repository, or run 'barge backup --adopt' on the "
        "first repository and sync again");
  }
}

void copy_adoptions_and_removals(const repository::Journal& first,
                                 const repository::Repository& second,
                                 repository::Journal& second_journal) {
  const auto& held = second_journal.state();
  for (const auto& record : first.state().adoptions) {
    const auto adoption = base::from_record<walstream::Adoption>(record);
    const auto is_same_adoption = [&](const auto& other) {
      return base::from_record<walstream::Adoption>(other).id == adoption.id;
    };
    while (std::ranges::none_of(held.adoptions, is_same_adoption) &&
           !try_adopt(second, second_journal, adoption))
      continue;
  }
  for (const auto& record : first.state().removed_branches) {
    const auto removed = base::from_record<RemovedBranch>(record);
    while (std::ranges::count(held.removed_branches, removed, &base::from_record<RemovedBranch>) ==
               0 &&
           !second_journal.try_remove_branch(base::to_record(removed)))
      continue;
  }
}

// The copied records have no spool path. The second repository already has all the spooled WAL that
// it will get, and must not look for the first repository's spools.
void copy_receivers(const walstream::WalView& first, const walstream::WalArchive& target) {
  walstream::Damage ignored;
  const auto held = read_receiver_records(target, ignored);
  // A record that is dated in the future had a wrong clock, so it sorts before all other records.
  const auto order_of = [horizon = base::now() + clock_slack](const auto& record) {
    return std::pair(record.time <= horizon, record.time);
  };
  for (auto receiver : first.receivers()) {
    const auto reach = first.received_end_of(receiver);
    const auto is_known = [&](const walstream::ReceiverRecord& other) {
      return order_of(other) >= order_of(receiver) &&
             walstream::Position{other.timeline, other.stored_end} >= reach &&
             (other.spool_id == receiver.spool_id || other.timeline == reach.timeline);
    };
    if (std::ranges::any_of(held, is_known)) continue;
    receiver.is_copy = true;
    receiver.spool_path.clear();
    receiver.timeline = reach.timeline;
    receiver.stored_end = reach.lsn;
    store_receiver_record(target, receiver);
  }
}

std::uint64_t sync_wal(const Catalog& first, const repository::Repository& second,
                       const repository::Journal& second_journal, const engine::Context& context,
                       std::vector<std::string>& problems) {
  const auto& generation = first.generation();
  const Catalog before(second, second_journal, context.cancellation, generation.id);
  const auto& target = before.wal().archive();
  // Readers of format 1 assume that the highest timeline is the present timeline.
  const auto is_new = [&](Timeline timeline) { return !before.timelines().contains(timeline); };
  if (first.timelines().size() + before.timelines().size() > 1 &&
      std::ranges::any_of(first.timelines(), is_new))
    second.exclude_format_1_readers();
  for (const auto& [name, problem] : first.wal().damage()) problems.push_back(problem);
  auto unsent = find_unsent_segments(first, before);
  // A history file that came before the WAL up to its fork would show a gap meanwhile.
  const auto leads_to_fork = [&](postgres::SegmentId id) {
    return !is_new(id.timeline) && std::ranges::any_of(first.lines(), [&](const auto& history) {
      const auto* const span = history.find(id.timeline);
      return is_new(history.timeline()) && span != nullptr && id.start < span->end;
    });
  };
  std::vector<postgres::SegmentId> earlier;
  std::ranges::copy_if(unsent, std::back_inserter(earlier), leads_to_fork);
  std::erase_if(unsent, leads_to_fork);
  auto count = copy_segments(first.wal(), target, earlier, context, problems);
  copy_small_files(first, before, problems);
  count += copy_segments(first.wal(), target, unsent, context, problems);
  copy_receivers(first.wal(), target);
  if (const auto problem =
          base::damage_in([&] { walstream::copy_adoptions(first.repository(), second); }))
    problems.push_back(*problem);
  record_gaps(first, Catalog(second, second_journal, context.cancellation, generation.id),
              context.events);
  return count;
}

}  // namespace barge::backup

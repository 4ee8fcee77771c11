#include "backup/sync/wal_follower.h"

#include <algorithm>
#include <set>
#include <utility>

#include "backup/sync/segment_transfer.h"
#include "backup/sync/wal_sync.h"
#include "base/fields.h"
#include "repository/journal_objects.h"

namespace barge::backup {
namespace {

// Each restore and each sync holds a backup for a while, which changes no history.
std::string encode_without_holds(repository::JournalState state) {
  state.holds.clear();
  return std::string(base::as_text(base::to_record(state).encode().bytes()));
}

}  // namespace

void WalFollower::advance(SyncReport& report, const std::function<void()>& sync_all) {
  first_.check_still_there();
  second_.check_still_there();
  // After a failure, everything is compared again.
  auto mark = std::exchange(mark_, std::nullopt);
  if (!mark || !try_copy_from(*mark, report)) {
    mark = make_mark(repository::Journal(first_));
    sync_all();
  }
  mark_ = std::move(mark);
}

WalFollower::Mark WalFollower::make_mark(const repository::Journal& journal) const {
  const Catalog catalog(first_, journal, context_.cancellation);
  const auto& wal = catalog.wal();
  Mark mark{journal.number(), encode_without_holds(journal.state()),
            std::chrono::steady_clock::now(), wal.archive(), wal.histories()};
  std::set timelines{wal.newest_timeline()};
  for (const auto& receiver : wal.receivers()) timelines.insert(receiver.timeline);
  if (!catalog.backups().empty()) timelines.insert(catalog.backups().back().record.stop_timeline);
  for (const auto timeline : timelines) {
    const auto& segments = wal.list_once(timeline);
    mark.ends[timeline] =
        segments.empty() ? walstream::AvailableSegment{{timeline, {}}} : segments.back();
  }
  return mark;
}

bool WalFollower::has_journal_changed(Mark& mark) const {
  if (repository::JournalEnd::find(first_, mark.journal_number).number <= mark.journal_number)
    return false;
  const repository::Journal journal(first_);
  mark.journal_number = journal.number();
  return encode_without_holds(journal.state()) != mark.journal_state;
}

bool WalFollower::try_copy_from(Mark& mark, SyncReport& report) const {
  if (std::chrono::steady_clock::now() > mark.time + std::chrono::minutes(5) ||
      has_journal_changed(mark))
    return false;
  const walstream::WalView wal(mark.archive, context_.cancellation);
  const auto is_known = [&](const auto& receiver) { return mark.ends.contains(receiver.timeline); };
  if (wal.histories() != mark.histories || !std::ranges::all_of(wal.receivers(), is_known))
    return false;
  const walstream::WalArchive target(second_, mark.archive.generation());
  std::vector<postgres::SegmentId> unsent;
  for (auto& [timeline, end] : mark.ends) {
    for (const auto& held : wal.list_from(end.id)) {
      if (held.end() <= end.end()) continue;
      unsent.push_back(held.id);
      end = held;
    }
  }
  report.wal_segments += copy_segments(wal, target, unsent, context_, report.damage);
  copy_receivers(wal, target);
  return true;
}

}  // namespace barge::backup

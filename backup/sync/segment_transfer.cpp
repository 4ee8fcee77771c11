#include "backup/sync/segment_transfer.h"

#include <deque>

#include "backup/health/restore_check.h"
#include "base/damage.h"
#include "base/rate_limit.h"
#include "engine/ordered_map.h"
#include "walstream/segments/end_record.h"
#include "walstream/segments/segment_uploads.h"
#include "walstream/segments/wal_push.h"

namespace barge::backup {
namespace {

constexpr auto refuse = walstream::OnContradiction::store_nothing;

struct FetchedSegment {
  postgres::SegmentId id;
  base::Buffer bytes;
  walstream::SegmentSummary summary;
  std::optional<std::string> problem;
};

FetchedSegment fetch_segment(const walstream::WalView& first, postgres::SegmentId id) {
  FetchedSegment fetched{id};
  auto& bytes = fetched.bytes;
  fetched.problem = base::damage_in([&] {
    bytes = first.read(id).value_or(base::Buffer());
    if (!bytes.empty()) walstream::check_segment(id, bytes.bytes(), first.segment_size());
  });
  if (bytes.empty()) return fetched;
  // Copy only the valid WAL, so that the second repository's listing shows the gap.
  if (fetched.problem) walstream::keep_valid_wal(id.start, bytes);
  fetched.summary = walstream::summarise(id.start, bytes.bytes());
  return fetched;
}

void record_problem(const walstream::WalView& first, const FetchedSegment& fetched,
                    std::vector<std::string>& problems) {
  if (!fetched.problem) return;
  problems.push_back(*fetched.problem);
  const auto mark = first.archive().mark_of(first.segment_size().name_of(fetched.id));
  record_damage(first.archive().repository(), repository::DamageFound(mark, *fetched.problem, ""));
}

void finish_copy(const walstream::WalView& first, const walstream::WalArchive& target,
                 const FetchedSegment& fetched, walstream::Stored stored) {
  const auto size = first.segment_size();
  refuse_contradiction(stored, target.repository(), size.name_of(fetched.id));
  if (fetched.bytes.size() == size.bytes())
    store_end_record(target, {first.archive().generation(), fetched.id, fetched.summary.tail});
}

}  // namespace

std::uint64_t copy_segment(const walstream::WalView& first, const walstream::WalArchive& target,
                           postgres::SegmentId id, std::vector<std::string>& problems) {
  const auto fetched = fetch_segment(first, id);
  record_problem(first, fetched, problems);
  if (!fetched.bytes.empty())
    finish_copy(first, target, fetched,
                target.store(id, fetched.bytes.bytes(), fetched.summary, refuse));
  return fetched.bytes.size();
}

std::uint64_t copy_segments(const walstream::WalView& first, const walstream::WalArchive& target,
                            const std::vector<postgres::SegmentId>& ids,
                            const engine::Context& context, std::vector<std::string>& problems) {
  using Clock = std::chrono::steady_clock;
  std::uint64_t count = 0;
  base::RateLimit limit(context.most_bytes_per_second, Clock::now());
  std::deque<std::pair<FetchedSegment, std::shared_future<walstream::Stored>>> unfinished;
  walstream::SegmentUploads uploads(first.segment_size());
  const auto finish_all_but = [&](std::size_t left) {
    for (; unfinished.size() > left; unfinished.pop_front()) {
      const auto& [fetched, stored] = unfinished.front();
      finish_copy(first, target, fetched, stored.get());
      context.events.progress().bytes += fetched.bytes.size();
      ++count;
    }
  };
  engine::ordered_map(
      ids.size(), first.segment_size().bytes(), context,
      [&](std::uint64_t index) { return fetch_segment(first, ids[index]); },
      [&](std::uint64_t /*index*/, FetchedSegment fetched) {
        record_problem(first, fetched, problems);
        if (fetched.bytes.empty()) return true;
        const auto bytes = fetched.bytes.bytes();
        finish_all_but(uploads.width() - 1);
        auto& [held, stored] =
            unfinished.emplace_back(std::move(fetched), std::shared_future<walstream::Stored>());
        stored = uploads.add(target, held.id, bytes, held.summary, refuse);
        context.cancellation.sleep_until(limit.admit(bytes.size(), Clock::now()));
        return true;
      });
  finish_all_but(0);
  return count;
}

}  // namespace barge::backup

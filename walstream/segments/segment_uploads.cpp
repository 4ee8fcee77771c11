#include "walstream/segments/segment_uploads.h"

#include <algorithm>

#include "base/memory_budget.h"

namespace barge::walstream {
namespace {

void require_stored(const std::shared_future<void>& previous) try {
  if (previous.valid()) previous.get();
} catch (const std::future_error&) {
  throw base::Error(base::ErrorKind::cancelled, "the WAL segment before could not be stored");
}

}  // namespace

// A compressed segment takes about half as much again.
SegmentUploads::SegmentUploads(SegmentSize size)
    : width_(std::clamp<std::size_t>(
          base::memory_share(base::MemoryUse::segments) / (size.bytes() * 3 / 2), 1, most_uploads)),
      threads_(static_cast<unsigned>(width_)) {}

std::shared_future<Stored> SegmentUploads::add(const WalArchive& archive, SegmentId id,
                                               base::Bytes bytes, SegmentSummary summary,
                                               OnContradiction on_contradiction) {
  std::promise<void> records;
  std::promise<void> segment;
  auto previous = std::exchange(last_, {records.get_future(), segment.get_future()});
  return threads_.submit([archive, id, bytes, on_contradiction, summary = std::move(summary),
                          previous = std::move(previous), records = std::move(records),
                          segment = std::move(segment)]() mutable {
    bool has_records = false;
    const Turn turn{[&](const std::function<void()>& store_records) {
                      require_stored(previous.records_stored);
                      store_records();
                      records.set_value();
                      has_records = true;
                    },
                    [&] { require_stored(previous.segment_stored); }};
    const auto stored = archive.store(id, bytes, summary, on_contradiction, turn);
    // A segment that was there already has not waited.
    turn.before_commit();
    if (stored == Stored::contradiction && on_contradiction == OnContradiction::store_nothing)
      return stored;
    if (!has_records) records.set_value();
    segment.set_value();
    return stored;
  });
}

}  // namespace barge::walstream

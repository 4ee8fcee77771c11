#pragma once

#include <future>

#include "engine/io_pool.h"
#include "walstream/segments/wal_archive.h"

namespace barge::walstream {

// Compresses and sends several segments at once. Each appears in the repository only after the
// segment that was added before it, so that no reader ever sees a gap. One thread at a time.
class SegmentUploads {
 public:
  static constexpr std::size_t most_uploads = 16;

  explicit SegmentUploads(SegmentSize size);
  // Waits for the uploads that have begun.
  ~SegmentUploads() = default;

  // The caller must have at most this many uploads unfinished.
  std::size_t width() const { return width_; }

  // Starts WalArchive::store. `bytes` must stay until the upload has ended, or this object is gone.
  // If the previous upload fails, or is refused as a contradiction, this upload stores no WAL and
  // fails as `cancelled`.
  std::shared_future<Stored> add(const WalArchive& archive, SegmentId id, base::Bytes bytes,
                                 SegmentSummary summary, OnContradiction on_contradiction);

 private:
  // An upload that fails leaves its promises broken.
  struct Progress {
    std::shared_future<void> records_stored;
    std::shared_future<void> segment_stored;
  };

  std::size_t width_;
  Progress last_;
  engine::IoPool threads_;
};

}  // namespace barge::walstream

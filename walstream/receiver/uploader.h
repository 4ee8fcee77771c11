#pragma once

#include <deque>
#include <functional>
#include <span>

#include "base/events.h"
#include "walstream/receiver/counters.h"
#include "walstream/receiver/repository_watch.h"
#include "walstream/receiver/side_connection.h"
#include "walstream/receiver/spool_claim.h"
#include "walstream/receiver/spool_directory.h"
#include "walstream/segments/position.h"
#include "walstream/segments/receiver_record.h"
#include "walstream/segments/segment_uploads.h"
#include "walstream/segments/wal_writer.h"

namespace barge::walstream {

using OpenRepository = std::function<repository::Repository(const base::Cancellation&)>;

// The state that a receiver publishes to its repository.
struct StatusUpdate {
  // The end of the durable WAL in the spool.
  std::optional<Position> end;
  // The uploader fills in the spool's location and the stored position.
  ReceiverRecord record;
  // Store the open segment even if it has gained only records that an idle server writes.
  bool is_thorough = false;
  // Ask the server for the settings that the record depends on, since they can change at any time.
  bool asks_server = false;
  // The receiver is named in synchronous_standby_names.
  bool is_listed = false;
  // The result of `read_commit_lag` when the stream last started. The uploader subtracts the lag
  // from `record.caught_up`.
  std::chrono::milliseconds commit_lag{};
};

// What an uploader needs apart from its spool. The context outlives a spool that is moved.
struct UploadContext {
  base::Events& events;
  Counters& counters;
  Gate& gate;
  RepositoryWatch watch;
  SideConnection server;
};

// Moves WAL from a spool to its repository. One thread at a time. After a failure any call can be
// repeated.
class Uploader {
 public:
  Uploader(SpoolClaim& claim, SpoolDirectory& directory, const SpoolReader& reader,
           UploadContext& context, const base::Cancellation& cancellation)
      : claim_(claim),
        directory_(directory),
        reader_(reader),
        context_(context),
        cancellation_(cancellation) {}

  // Verifies and stores a finished segment, and releases the files that are no longer needed.
  // `later` are the segments of the next calls, which may be begun already.
  void seal(const WalArchive& archive, const SpooledSegment& segment,
            std::span<const SpooledSegment> later = {});
  // Stores the history files and the receiver record. Also stores the open segment, unless the
  // spool is inside the repository.
  void publish(const WalArchive& archive, StatusUpdate update);
  // Throws unless the repository is still at its location. Stores again any WAL that the repository
  // has lost.
  void inspect(const WalArchive& archive);

 private:
  struct Scan {
    SegmentId id;
    SegmentSummary summary;
  };

  // A segment that has been read and verified.
  struct Prepared {
    SpooledSegment segment;
    base::Buffer bytes;
    SegmentSummary summary;
    bool is_valid = false;
    // The start of the oldest segment that the next startup needs.
    Lsn needed;
    std::shared_future<Stored> stored;
  };

  // Returns false if there is nothing to upload.
  bool prepare_first(const WalArchive& archive, const SpooledSegment& segment);
  // Returns false if the segment must wait for its own turn.
  bool prepare_ahead(const SpooledSegment& segment);
  Prepared prepare(const SpooledSegment& segment, base::Buffer bytes);
  Lsn find_needed(SegmentId id) const;
  void finish_seal(const SpooledSegment& segment, Lsn needed);
  SegmentSummary verify(const SpooledSegment& segment, base::Buffer& bytes);
  bool repair(const WalArchive& archive, const SpoolFile& file, base::Buffer& bytes);
  void record_stored(const WalArchive& archive, SegmentId id, base::Bytes bytes,
                     const SegmentSummary& summary, Stored stored);
  void release_before(const SpooledSegment& segment, Lsn needed);
  void store_histories(const WalArchive& archive);
  void store_open_segment(const WalArchive& archive, Position end, bool is_thorough);

  SpoolClaim& claim_;
  SpoolDirectory& directory_;
  SpoolReader reader_;
  UploadContext& context_;
  const base::Cancellation& cancellation_;

  postgres::WalScanner scanner_;
  // The result for the last segment that the scanner saw.
  std::optional<Scan> scan_;
  // The files that are stored but still in the spool.
  std::deque<SpoolFile> kept_;
  std::set<Timeline> stored_histories_;
  std::set<SegmentId> reported_damage_;
  // How far a restore can read the WAL.
  Position stored_end_;
  // The latest record that the repository has from this spool.
  std::optional<ReceiverRecord> last_record_;
  // The server's last answer, if it has been asked.
  std::chrono::milliseconds commit_lag_{};
  // The end of what was flushed into an open segment that the disk has damaged.
  Position damaged_end_;
  // The scanner has passed these, so they are kept after a failure.
  std::deque<Prepared> prepared_;
  std::optional<SegmentUploads> uploads_;
};

}  // namespace barge::walstream

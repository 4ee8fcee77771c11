#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "archive/tree/batch.h"
#include "archive/tree/transfer.h"
#include "repository/journal.h"
#include "repository/repair/revision.h"
#include "repository/snapshot/block_deduplicator.h"
#include "repository/snapshot/pack_writer.h"
#include "repository/snapshot/reusable_objects.h"

namespace barge::repository {

struct SnapshotOptions {
  // File timestamps are trusted only if the previous backup has the same host and the same lineage,
  // such as a timeline. Set the lineage even if this backup does not trust timestamps.
  std::string lineage;
  // How much to leave free in the store. The default is 5% of its disk, and at most 1 GiB.
  std::optional<std::uint64_t> reserve_bytes;
  std::uint64_t pack_bytes = usual_pack_bytes;
  // Set this to copy a backup from another repository. The copy keeps the original's id, times,
  // host, origin and pin.
  std::optional<Backup> original;
  // Set this too if the repository lists that backup, but has lost its index. `publish` then stores
  // a revision of the backup's snapshot.
  std::optional<Revision> revision;
  // A journal that was read under the lock, which saves reading it again.
  const Journal* journal = nullptr;
};

// `by_path` is for a section whose entries come out of order. A failed run's data of such a section
// is not reused.
enum class IndexOrder : bool { as_written, by_path };

// Stores batches as a new backup. A block is reused if the newest backup, or a later interrupted
// run, has the same block at the same section, path and offset.
//
//     const auto lock = lock_repository(repository, "backup", wait, cancellation);
//     SnapshotWriter snapshot(repository, options, context);
//     snapshot.begin_section("data");
//     transfer(reader, snapshot, context);
//     const auto backup = snapshot.publish(details);
//
// Any number of transfers may feed a section, one after the other. A file's pieces must cover
// exactly what the size and extents of its entry state. Entries may come in any order, but path
// order is by far the fastest to compare with the previous backup, and a delta restore needs an
// index in path order.
//
// A crash, or destroying the writer before `publish`, leaves no backup. The repository must outlive
// the writer.
class SnapshotWriter : public archive::BatchSink {
 public:
  // Construct the writer before any file is read. Throws if the store has no room beyond its
  // reserve.
  SnapshotWriter(const Repository& repository, SnapshotOptions options,
                 const engine::Context& context);
  ~SnapshotWriter() override;

  const std::string& id() const;
  // Returns the journal as it was when the backup started.
  const Journal& journal() const;

  // What this backup can reuse. A reader that is to skip some of it needs a finder from
  // change_finder.h.
  ReusableObjects& reusable();

  // Ends the previous section. Each name may be used once.
  void begin_section(const std::string& name, IndexOrder order = IndexOrder::as_written);
  // `watch` is called by all jobs at once. Call this between transfers.
  void watch_differences(DifferenceWatcher watch);

  std::unique_ptr<Job> accept(archive::Batch batch) override;
  bool seals() const override { return true; }

  // On return the backup is durable and listed. Every reader of the journal loads `details`, so
  // keep them to a few kilobytes.
  Backup publish(Record details);

 private:
  class Work;

  std::unique_ptr<Work> work_;
};

}  // namespace barge::repository

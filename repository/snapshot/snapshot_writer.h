#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "archive/tree/batch.h"
#include "archive/tree/read_options.h"
#include "archive/tree/transfer.h"
#include "repository/journal.h"
#include "repository/repair/revision.h"
#include "repository/snapshot/pack_writer.h"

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
};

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
// exactly what the size and extents of its entry state. Entries may come in any order, and are read
// back in the same order. But only entries in path order are sure to be compared with the previous
// backup, and a delta restore needs path order.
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

  // Ends the previous section. Each name may be used once.
  void begin_section(const std::string& name);
  // Returns the ReadOptions::find_changes for a reader of the current section. A file counts as
  // unchanged if its timestamps are the same as in the previous backup. For any other file whose
  // size is unchanged, `known_changes` is asked. In either case, a file is read in full if the
  // previous backup's blocks cannot be reused. The result is empty if the previous backup cannot be
  // compared with this backup. The result must not outlive the writer.
  archive::ChangeFinder change_finder(archive::ChangeFinder known_changes = {});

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

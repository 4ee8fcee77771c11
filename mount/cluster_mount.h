#pragma once

#include <list>
#include <thread>

#include "mount/fuse_mount.h"
#include "postgres/wal/lsn.h"

namespace barge::mount {

// A directory that a restore has left without the files that are fetched on demand.
struct MountPart {
  std::filesystem::path directory;
  BackupFiles files;
  OverlayOptions options;
};

// A data directory and its tablespaces, each covered by a mount that fills in a backup's files.
class ClusterMount {
 public:
  // The data directory comes first. The repository and the context must outlive this object.
  ClusterMount(const repository::Repository& repository, const std::string& backup_id,
               std::vector<MountPart> parts, const engine::Context& context);
  ClusterMount(const ClusterMount&) = delete;
  ~ClusterMount();

  // A path to the real data directory, for this process alone.
  std::filesystem::path real_directory() const { return base::path_of_descriptor(real_.get()); }
  PageSource& source() { return source_; }

  // Starts to fetch the pages that the replay of pg_wal will read.
  void start_prefetch(postgres::SegmentSize segment_size, const std::string& version_directory);
  // Stores all that is missing, or throws. Nothing is synced.
  void fill(const engine::Context& context);
  // Makes every change so far durable. Thread-safe.
  void sync();

  // Uncovers the data directory. The tablespaces are uncovered when its server exits.
  void release_data_directory();
  void detach_all();
  bool is_in_use() const;

 private:
  struct Mounted {
    std::unique_ptr<Overlay> overlay;
    std::unique_ptr<FuseMount> mount;
  };

  void fetch(const std::string& path, Range range);

  base::Descriptor real_;
  base::Descriptor wal_;
  PageSource source_;
  std::atomic<bool> is_released_ = false;
  base::Cancellation ending_;
  std::vector<Mounted> parts_;
  std::jthread prefetcher_;
};

}  // namespace barge::mount

#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "archive/tree/exclusions.h"
#include "archive/tree/relative_path.h"
#include "engine/io_pool.h"

namespace barge::archive {

// Reads directories and their subdirectories in parallel, ahead of a walk. The walk then finds them
// in the kernel's cache. It uses nothing else of this work, so any failure here is ignored.
class DirectoryPrefetcher {
 public:
  struct Directory {
    // Relative to `start`.
    std::string typed_path;
    // The device of the parent. Other file systems are left to the walk, which may exclude them.
    dev_t device = 0;
  };

  // `start` and `exclusions` must outlive the prefetcher.
  DirectoryPrefetcher(int start, const Exclusions& exclusions);
  ~DirectoryPrefetcher();

  // The walk will come to this directory.
  void expect(RelativePath path, Directory directory);
  // The walk has come to `path`, so nothing up to there is wanted any more.
  void reach(const RelativePath& path);

 private:
  bool has_work() const;
  void start_worker();
  void work();
  void read(const RelativePath& path, const Directory& directory);

  int start_;
  const Exclusions& exclusions_;
  unsigned most_workers_;
  std::mutex mutex_;
  RelativePath reached_;
  std::map<RelativePath, Directory> waiting_;
  std::set<RelativePath> taken_;
  unsigned busy_workers_ = 0;
  bool is_ending_ = false;
  engine::IoPool workers_;
};

}  // namespace barge::archive

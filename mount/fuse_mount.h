#pragma once

#include <atomic>
#include <filesystem>
#include <list>
#include <thread>

#include "mount/fuse_operations.h"

struct fuse;  // NOLINT(readability-identifier-naming)

namespace barge::mount {

// Serves an Overlay on a directory, on threads of its own.
//
// This process must never use the mount itself. If the process were killed meanwhile, that thread
// would wait forever for an answer from the dead threads.
class FuseMount {
 public:
  // The overlay must outlive this object.
  FuseMount(const std::filesystem::path& directory, Overlay& overlay);
  FuseMount(const FuseMount&) = delete;
  // Detaches the mount, and cuts off the programs that still use it.
  ~FuseMount();

  // Uncovers the directory. Programs that are using the mount keep it. Thread-safe.
  void detach();
  // Whether the mount is detached, and its last user has gone.
  bool has_ended() const { return has_ended_; }

 private:
  struct Worker {
    std::atomic<bool> is_done = false;
    std::thread thread;
  };

  void add_worker();
  void serve();
  void stop() noexcept;

  std::filesystem::path directory_;
  SessionData data_;
  std::unique_ptr<fuse, void (*)(fuse*)> fuse_;
  std::atomic<bool> is_detached_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<bool> has_ended_ = false;
  std::atomic<int> idle_count_ = 0;
  std::mutex mutex_;
  std::list<Worker> workers_;
};

}  // namespace barge::mount

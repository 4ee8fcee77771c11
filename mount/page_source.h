#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>

#include "base/error.h"
#include "engine/context.h"
#include "engine/io_pool.h"
#include "repository/snapshot/snapshot_view.h"

namespace barge::mount {

// Fetches parts of a backup's files for a mount, through one bounded cache. Thread-safe.
class PageSource {
 public:
  // The repository and the context must outlive this object.
  PageSource(const repository::Repository& repository, std::string backup_id,
             const engine::Context& context);

  const repository::Repository& repository() const { return repository_; }
  std::shared_ptr<const repository::SnapshotView> view() const;
  // Loads the snapshot again, because a repair may have revised it.
  void reload();

  // Fills all of `bytes`. While the store is away, this waits. Any other failure is reported as a
  // warning, and thrown with the code EIO.
  void read(const std::string& section, const archive::RelativePath& path, std::uint64_t offset,
            base::MutableBytes bytes);
  // Starts to fetch a range into the cache. Returns false if too much is waiting to be fetched.
  bool read_ahead(const std::string& section, const archive::RelativePath& path,
                  base::Extent range);
  // Waits for a moment if any `read` is in progress.
  void give_way() const;

  // Whether `error` comes from a store that cannot be reached, or has been moved or unmounted.
  bool shows_store_away(const base::Error& error) const;

  // Returns the first failure of `read`, or null.
  std::exception_ptr first_failure() const;
  // Stops the waiting of all present and future calls of `read`.
  void give_up() { ending_.request(); }

 private:
  void read_patiently(const std::function<void()>& attempt);

  const repository::Repository& repository_;
  std::string backup_id_;
  base::Events& events_;
  base::Cancellation ending_;
  std::shared_ptr<repository::FrameCache> cache_;
  mutable std::mutex mutex_;
  std::shared_ptr<const repository::SnapshotView> view_;
  std::set<std::string> failed_files_;
  std::exception_ptr first_failure_;
  std::atomic<bool> is_store_away_ = false;
  std::atomic<unsigned> reader_count_ = 0;
  std::atomic<std::uint64_t> ahead_bytes_ = 0;
  engine::IoPool workers_;
};

}  // namespace barge::mount

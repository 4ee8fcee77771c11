#include "archive/tree/directory_prefetcher.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "archive/tree/directory_names.h"
#include "base/file.h"

namespace barge::archive {
namespace {

constexpr std::size_t usual_lead_directories = 512;
constexpr std::size_t most_known_directories = 4096;
// A larger directory could leave the cache again before the walk comes to it.
constexpr std::size_t most_prefetched_names = 100'000;

}  // namespace

DirectoryPrefetcher::DirectoryPrefetcher(int start, const Exclusions& exclusions)
    : start_(start),
      exclusions_(exclusions),
      most_workers_(
          static_cast<unsigned>(std::min<std::size_t>(base::available_descriptors() / 32, 32))),
      workers_(most_workers_) {}

DirectoryPrefetcher::~DirectoryPrefetcher() {
  const std::lock_guard lock(mutex_);
  is_ending_ = true;
}

void DirectoryPrefetcher::expect(RelativePath path, Directory directory) {
  if (exclusions_.match(directory.typed_path, path)) return;
  const std::lock_guard lock(mutex_);
  if (path <= reached_ || taken_.contains(path)) return;
  waiting_.emplace(std::move(path), std::move(directory));
  if (waiting_.size() > most_known_directories) waiting_.erase(std::prev(waiting_.end()));
  start_worker();
}

void DirectoryPrefetcher::reach(const RelativePath& path) {
  const std::lock_guard lock(mutex_);
  reached_ = path;
  waiting_.erase(waiting_.begin(), waiting_.upper_bound(path));
  taken_.erase(taken_.begin(), taken_.upper_bound(path));
  start_worker();
}

// A directory that the walk needs before others that were read already does not lengthen the lead.
bool DirectoryPrefetcher::has_work() const {
  return !is_ending_ && !waiting_.empty() &&
         (taken_.size() < usual_lead_directories ||
          (taken_.size() < most_known_directories && waiting_.begin()->first < *taken_.rbegin()));
}

void DirectoryPrefetcher::start_worker() {
  if (busy_workers_ == most_workers_ || !has_work()) return;
  workers_.submit([this] { work(); });
  ++busy_workers_;
}

void DirectoryPrefetcher::work() {
  std::unique_lock lock(mutex_);
  while (has_work()) {
    const auto next = waiting_.extract(waiting_.begin());
    taken_.insert(next.key());
    lock.unlock();
    read(next.key(), next.mapped());
    lock.lock();
  }
  --busy_workers_;
}

void DirectoryPrefetcher::read(const RelativePath& path, const Directory& directory) try {
  const auto& [typed_path, device] = directory;
  // With these flags, the call neither mounts a file system nor asks the server of one.
  struct statx status{};
  if (::statx(start_, typed_path.c_str(),
              AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, STATX_TYPE,
              &status) != 0 ||
      makedev(status.stx_dev_major, status.stx_dev_minor) != device)
    return;
  const auto opened =
      base::try_open_at(start_, typed_path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (!opened) return;
  std::size_t count = 0;
  for_each_name(opened.get(), path, [&](std::string_view name, unsigned char type) {
    if (type == DT_DIR)
      expect(path.child(name), {directory.typed_path + '/' + std::string(name), directory.device});
    return ++count < most_prefetched_names;
  });
} catch (const std::exception&) {
  return;  // The walk meets the same error, and reports it.
}

}  // namespace barge::archive

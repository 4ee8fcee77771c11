#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "archive/tree/relative_path.h"
#include "archive/tree/write_options.h"
#include "base/file.h"
#include "base/write_behind.h"

namespace barge::archive {

// An open directory inside a Destination. Threads share it.
struct Directory {
  base::Descriptor descriptor;
  RelativePath path;
  // This run made it, so nothing in it was there before.
  bool is_new = false;
  // Linux creates one file at a time in a directory, and a thread that waits for that spins. One
  // that waits for this leaves its core to others.
  mutable std::mutex creation;
};

// Where an entry goes: its directory, and whether it may take the place of something else.
struct Place {
  std::shared_ptr<const Directory> directory;
  bool may_replace = false;

  int descriptor() const { return directory->descriptor.get(); }
  // Leaves the reason in errno if not.
  bool is_free(const RelativePath& path) const;

  // Calls `make`, a system call that returns false with errno set to EEXIST if the name is taken.
  // In that case it unlinks what is there and tries again, or refuses. Returns zero or an errno.
  int create(const RelativePath& path, const std::function<bool()>& make) const;
};

// The directory that a tree is written into. It opens one name at a time and follows no symlink, so
// what it hands out is inside, whatever the entries say and whatever was there. One thread at a
// time.
class Destination {
 public:
  // `before_use` is called with each path before it is opened or made as a directory.
  Destination(const WriteOptions& options, std::function<void(const RelativePath&)> before_use);

  // Call one of these two for each entry, in order. They make the missing directories above it.
  Place claim(const RelativePath& path);
  // Keeps a directory that is there already. `unlock` lets its owner write to it.
  void make_directory(const RelativePath& path, mode_t mode, bool unlock);
  // Leaves a directory that is not empty: it holds what was excluded.
  void remove(const RelativePath& path, bool is_directory);
  // Null if there is no such directory, with the reason in errno.
  std::shared_ptr<const Directory> find_directory(std::string_view path);

  // Tells that about this much more is being written, and now and then starts to sync it.
  void write_behind(std::uint64_t bytes, std::size_t entries);
  // Makes everything durable, on each file system that was written to.
  void sync();

 private:
  static constexpr std::uint64_t least_sync_step_bytes = 64 * base::mebibyte;

  enum class Missing : bool { stop, make };

  Place find_place(const RelativePath& path);
  std::shared_ptr<const Directory> descend(std::string_view path, Missing missing);
  std::function<void()> prepare_sync() const;
  bool open_child(const RelativePath& path);
  bool remembers_in(const Directory& parent) const;
  void meet_existing(const Directory& directory);

  const WriteOptions& options_;
  std::function<void(const RelativePath&)> before_use_;
  // From the top down to the directory last used.
  std::vector<std::shared_ptr<const Directory>> chain_;
  // What this run made in directories that were there before. Past a bound it stops growing, and a
  // path that comes twice is then refused like any other that exists.
  std::set<RelativePath> made_;
  RelativePath highest_claimed_;
  // Opened before the first write, because syncfs reports the errors since then.
  std::map<dev_t, base::Descriptor> file_systems_;
  std::uint64_t entries_ = 0;
  base::WriteBehind write_behind_{least_sync_step_bytes};
};

}  // namespace barge::archive

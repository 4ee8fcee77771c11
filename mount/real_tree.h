#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/file.h"

namespace barge::mount {

// Until a restore has finished, pg_control has this name, so that no server starts without barge.
inline constexpr const char* held_control_path = "global/pg_control.barge-instant";

// The directory beneath a mount. Root uses it with the rights of the directory's owner, so that the
// owner cannot lead root astray with symlinks. Thread-safe.
class RealTree {
 public:
  // A system call that takes an open directory and a path.
  using Call = std::function<int(int directory, const char* path)>;

  // Call this before the mount covers `directory`. Throws if one of `subdirectories` is reached
  // through a symlink, which would lead around the mount.
  RealTree(const std::filesystem::path& directory, const std::vector<std::string>& subdirectories);

  // Returns the result of `call`, or throws with its errno.
  int run(const char* action, const std::string& path, const Call& call) const;
  base::Descriptor open(const std::string& path, int flags) const;
  // The file gets exactly this mode.
  base::Descriptor create(const std::string& path, int flags, mode_t mode) const;
  struct stat status(const std::string& path) const;
  // The second argument of `visit` is a d_type.
  void list(const std::string& path,
            const std::function<void(std::string_view, unsigned char)>& visit) const;
  void sync_directory(const std::string& path) const;
  void sync_all() const;

  const struct stat& top() const { return top_status_; }

 private:
  base::Descriptor top_;
  struct stat top_status_;
  std::map<dev_t, base::Descriptor> file_systems_;
};

}  // namespace barge::mount

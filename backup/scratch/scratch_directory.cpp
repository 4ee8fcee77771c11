#include "backup/scratch/scratch_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/path_text.h"
#include "mount/mount_table.h"

namespace barge::backup {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "barge-scratch-";

// Locks the directory. Returns no descriptor if another user owns it or another run is using it.
base::Descriptor try_lock_directory(const fs::path& path) {
  auto directory = base::try_open_at(AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (!directory || base::status_of(directory.get(), path.native()).st_uid != ::geteuid() ||
      ::flock(directory.get(), LOCK_EX | LOCK_NB) != 0) {
    return {};
  }
  return directory;
}

// A cluster may have read-only directories.
void remove_tree(const fs::path& path) noexcept try {
  mount::detach_dead_mounts(path);
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return;
  for (const auto& item : fs::recursive_directory_iterator(path)) {
    if (item.is_directory() && !item.is_symlink())
      fs::permissions(item, fs::perms::owner_all, fs::perm_options::add);
  }
  fs::remove_all(path);
} catch (const std::exception&) {
  return;  // The next run tries again.
}

}  // namespace

ScratchDirectory::ScratchDirectory(const std::string& parent) {
  const auto parent_path = base::normal_path(parent.empty() ? base::temporary_directory() : parent);
  std::error_code ignored;
  if (fs::create_directories(parent_path, ignored))
    fs::permissions(parent_path, fs::perms::others_exec, fs::perm_options::add, ignored);
  // Remove the directories that killed runs have left. An empty directory is kept, because another
  // run may have just created it and be about to lock it.
  for (const auto& item : fs::directory_iterator(parent_path, ignored)) {
    if (!item.path().filename().native().starts_with(prefix) || fs::is_empty(item.path(), ignored))
      continue;
    if (const auto held_lock = try_lock_directory(item.path())) remove_tree(item.path());
  }
  path_ = parent_path / (std::string(prefix) + base::random_hex());
  // The mode is 0711, because a server that runs as another user must traverse the directory.
  if (::mkdir(path_.c_str(), 0700) != 0 || !(lock_ = try_lock_directory(path_)) ||
      ::fchmod(lock_.get(), 0711) != 0) {
    base::throw_usage("cannot make a directory in " + base::quote(parent_path.native()) + ": " +
                          base::describe_errno(errno),
                      "choose another directory with --scratch DIR");
  }
}

ScratchDirectory::~ScratchDirectory() { remove_tree(path_); }

std::optional<std::string> ScratchDirectory::find_fuse_problem() const {
  const auto place = path_ / "trial";
  fs::create_directory(place);
  return mount::find_fuse_problem(place);
}

}  // namespace barge::backup

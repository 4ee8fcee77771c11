#include "mount/real_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include <memory>

#include "base/error.h"
#include "postgres/files/control_file.h"

namespace barge::mount {

namespace fs = std::filesystem;

RealTree::RealTree(const fs::path& directory, const std::vector<std::string>& subdirectories)
    : top_(base::open_file(directory, O_RDONLY | O_DIRECTORY)),
      top_status_(base::status_of(top_.get(), directory.native())) {
  file_systems_[top_status_.st_dev] = open(".", O_RDONLY);
  const auto top = fs::canonical(directory);
  for (const auto& path : subdirectories) {
    // A server may have dropped the directory in an earlier run.
    if (path == "." || !fs::exists(top / path)) continue;
    if (fs::canonical(top / path) != top / path) {
      base::throw_usage(base::quote((top / path).native()) + " is reached through a symlink",
                        "restore into a directory without such links, or without --instant");
    }
    if (const auto device = status(path).st_dev; !file_systems_.contains(device))
      file_systems_[device] = open(path, O_RDONLY);
  }
}

int RealTree::run(const char* action, const std::string& path, const Call& call) const {
  static const bool is_root = ::geteuid() == 0;
  // These two calls affect only the calling thread.
  const auto become = [](uid_t user, gid_t group) {
    ::setfsgid(group);
    ::setfsuid(user);
  };
  if (is_root) become(top_status_.st_uid, top_status_.st_gid);
  const bool may_be_held = path == postgres::control_file_path;
  int result = call(top_.get(), may_be_held ? held_control_path : path.c_str());
  if (may_be_held && result < 0 && errno == ENOENT) result = call(top_.get(), path.c_str());
  const int code = errno;
  if (is_root) become(0, ::getegid());
  if (result < 0) base::throw_file_error(action, path, code);
  return result;
}

base::Descriptor RealTree::open(const std::string& path, int flags) const {
  return base::Descriptor(run("open", path, [&](int directory, const char* name) {
    return ::openat(directory, name, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
  }));
}

base::Descriptor RealTree::create(const std::string& path, int flags, mode_t mode) const {
  auto file = open(path, flags | O_CREAT);
  if (mode != 0600)
    run("set the permissions of", path,
        [&](int, const char*) { return ::fchmod(file.get(), mode); });
  return file;
}

struct stat RealTree::status(const std::string& path) const {
  struct stat found{};
  run("examine", path, [&](int directory, const char* name) {
    return ::fstatat(directory, name, &found, AT_SYMLINK_NOFOLLOW);
  });
  return found;
}

void RealTree::list(const std::string& path,
                    const std::function<void(std::string_view, unsigned char)>& visit) const {
  const auto directory = open(path, O_RDONLY | O_DIRECTORY);
  std::vector<char> entries(32 * base::kibibyte);
  while (const auto length = ::getdents64(directory.get(), entries.data(), entries.size())) {
    if (length < 0) base::throw_file_error("list", path);
    for (ssize_t offset = 0; offset < length;) {
      const auto* const entry = reinterpret_cast<const dirent64*>(entries.data() + offset);
      const std::string_view name = entry->d_name;
      const bool is_held = path == "global" && fs::path(held_control_path).filename() == name;
      visit(is_held ? "pg_control" : name, entry->d_type);
      offset += entry->d_reclen;
    }
  }
}

void RealTree::sync_directory(const std::string& path) const {
  if (::fsync(open(path, O_RDONLY | O_DIRECTORY).get()) != 0) base::throw_file_error("sync", path);
}

void RealTree::sync_all() const {
  for (const auto& [device, directory] : file_systems_)
    if (::syncfs(directory.get()) != 0) base::throw_system_error("sync the restored files", errno);
}

}  // namespace barge::mount

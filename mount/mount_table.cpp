#include "mount/mount_table.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fuse.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <cstdio>
#include <memory>
#include <ranges>

#include "base/error.h"
#include "base/path_text.h"
#include "base/program_run.h"

namespace barge::mount {
namespace {

namespace fs = std::filesystem;

thread_local std::string last_fuse_message;

void keep_fuse_message(fuse_log_level /*level*/, const char* format, va_list arguments) {
  std::array<char, 512> text{};
  (void)std::vsnprintf(text.data(), text.size(), format, arguments);
  last_fuse_message = boost::trim_copy(std::string(text.data()));
}

// Unlike fs::canonical, this asks no file system that is mounted there. Returns an empty path if
// there is no such directory.
fs::path resolve(const fs::path& directory) {
  const auto found = base::try_open_at(AT_FDCWD, directory.c_str(), O_PATH);
  return found ? fs::read_symlink(base::path_of_descriptor(found.get())) : fs::path();
}

std::vector<fs::path> list_mounts() {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent("/proc/self/mounts", "re"),
                                                    ::endmntent);
  if (!table) base::throw_file_error("read", "/proc/self/mounts");
  std::vector<fs::path> places;
  std::vector<char> space(64 * base::kibibyte);
  for (mntent entry{};
       ::getmntent_r(table.get(), &entry, space.data(), static_cast<int>(space.size())) != nullptr;)
    if (entry.mnt_type == std::string_view("fuse.barge")) places.emplace_back(entry.mnt_dir);
  return places;
}

}  // namespace

base::Descriptor attach(const fs::path& directory) {
  const bool is_root = ::geteuid() == 0;
  if (!base::try_open_at(AT_FDCWD, "/dev/fuse", O_RDWR))
    base::throw_failure("cannot open /dev/fuse: " + base::describe_errno(errno));
  ::fuse_set_log_func(keep_fuse_message);
  last_fuse_message.clear();
  base::Descriptor channel(
      ::fuse_open_channel(fs::canonical(directory).c_str(),
                          is_root ? "fsname=barge,subtype=barge,default_permissions,allow_other"
                                  : "fsname=barge,subtype=barge,default_permissions"));
  if (channel) return channel;
  base::throw_failure(fmt::format(
      "cannot mount on {}, which needs {}{}{}", base::quote(directory.native()),
      is_root ? "the capability CAP_SYS_ADMIN" : "the program fusermount3, of the package fuse3",
      last_fuse_message.empty() ? "" : ": ", last_fuse_message));
}

void detach(const fs::path& directory) {
  const auto place = resolve(directory);
  if (std::ranges::count(list_mounts(), place) == 0) return;
  if (::umount2(place.c_str(), MNT_DETACH) == 0) return;
  if (errno != EPERM) base::throw_file_error("unmount", place.native());
  const auto run = base::run_to_end({"fusermount3", "-u", "-z", "--", place}, "", {});
  if (run.status != 0)
    base::throw_failure(fmt::format("cannot unmount {}: {}", base::quote(place.native()),
                                    boost::trim_copy(run.errors)));
}

void detach_dead_mounts(const fs::path& directory) {
  const auto top = resolve(directory);
  if (top.empty()) return;
  const auto places = list_mounts();
  for (const auto& place : places | std::views::reverse) {
    if (!base::is_inside(place, top)) continue;
    struct statfs status{};
    if (::statfs(place.c_str(), &status) == 0 || (errno != ENOTCONN && errno != ECONNABORTED)) {
      throw base::Error(base::ErrorKind::locked,
                        "another barge serves a backup in " + base::quote(place.native()));
    }
    detach(place);
  }
}

std::optional<std::string> find_fuse_problem(const fs::path& place) try {
  attach(place);
  detach(place);
  return std::nullopt;
} catch (const base::Error& error) {
  return error.what();
}

}  // namespace barge::mount

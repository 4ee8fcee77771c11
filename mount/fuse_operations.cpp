#include "mount/fuse_operations.h"

#include <dirent.h>
#include <fcntl.h>
#include <fuse.h>
#include <unistd.h>

#include <cstring>

#include "base/error.h"
#include "postgres/files/relation_path.h"

namespace barge::mount {
namespace {

struct OpenDirectory {
  std::string path;
  std::string entries;
};

SessionData& session() { return *static_cast<SessionData*>(::fuse_get_context()->private_data); }

Overlay& overlay() { return session().overlay; }

void keep(std::shared_ptr<void> handle, fuse_file_info* info) {
  info->fh = reinterpret_cast<std::uint64_t>(handle.get());
  const std::lock_guard lock(session().mutex);
  session().handles[info->fh] = std::move(handle);
}

auto take_back(const fuse_file_info* info) {
  const std::lock_guard lock(session().mutex);
  return session().handles.extract(info->fh);
}

std::string relative(const char* path) { return path[1] == '\0' ? "." : path + 1; }

template <typename Handle>
Handle& handle_of(const fuse_file_info* info) {
  return *reinterpret_cast<Handle*>(info->fh);  // NOLINT(performance-no-int-to-ptr)
}

int answer(const auto& work) try {
  work();
  return 0;
} catch (const base::Error& error) {
  return error.code() != 0 ? -error.code() : -EIO;
} catch (const std::exception&) {
  return -EIO;
}

void* on_init(fuse_conn_info* connection, fuse_config* config) {
  connection->want &= ~unsigned{FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_READDIRPLUS |
                                FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_SPLICE_READ};
  connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
  connection->max_background = 1000;
  config->hard_remove = 1;
  config->nullpath_ok = 1;
  return ::fuse_get_context()->private_data;
}

// Once the mount is detached, other programs change the real files at the top, such as
// postgresql.auto.conf. So the kernel must not cache those. Only the server changes relations.
int open_file(const char* path, int flags, mode_t mode, fuse_file_info* info) {
  return answer([&] {
    const auto name = relative(path);
    auto file = overlay().open(name, flags, mode);
    info->direct_io = parent_of(name) == ".";
    info->keep_cache =
        postgres::relation_file_at(overlay().backup_files().path_in_backup(name).text())
            .has_value();
    keep(std::move(file), info);
  });
}

int on_getattr(const char* path, struct stat* status, fuse_file_info* info) {
  return answer([&] {
    *status =
        info != nullptr ? handle_of<OpenFile>(info).status() : overlay().status(relative(path));
  });
}

int on_read(const char* /*path*/, char* bytes, size_t size, off_t offset, fuse_file_info* info) {
  const int result = answer([&] {
    size = handle_of<OpenFile>(info).read(static_cast<std::uint64_t>(offset),
                                          std::as_writable_bytes(std::span(bytes, size)));
  });
  return result < 0 ? result : static_cast<int>(size);
}

int on_write(const char* /*path*/, const char* bytes, size_t size, off_t offset,
             fuse_file_info* info) {
  const int result = answer([&] {
    handle_of<OpenFile>(info).write(static_cast<std::uint64_t>(offset),
                                    base::as_bytes({bytes, size}));
  });
  return result < 0 ? result : static_cast<int>(size);
}

int on_truncate(const char* path, off_t size, fuse_file_info* info) {
  return answer([&] {
    const auto opened = info == nullptr ? overlay().open(relative(path), O_WRONLY) : nullptr;
    (opened ? *opened : handle_of<OpenFile>(info)).truncate(static_cast<std::uint64_t>(size));
  });
}

int on_fallocate(const char* /*path*/, int mode, off_t offset, off_t length, fuse_file_info* info) {
  if (mode != 0) return -EOPNOTSUPP;
  return answer([&] {
    if (::fallocate(handle_of<OpenFile>(info).descriptor(), 0, offset, length) != 0)
      base::throw_system_error("allocate", errno);
  });
}

int on_readlink(const char* path, char* target, size_t size) {
  return answer([&] { target[overlay().read_link(relative(path)).copy(target, size - 1)] = '\0'; });
}

// An entry's offset is where the next entry starts.
int on_readdir(const char* /*path*/, void* buffer, fuse_fill_dir_t fill, off_t offset,
               fuse_file_info* info, fuse_readdir_flags /*flags*/) {
  return answer([&] {
    auto& [path, entries] = handle_of<OpenDirectory>(info);
    if (offset == 0) entries = overlay().list(path);
    struct stat status{};
    for (auto next = static_cast<std::size_t>(offset); next < entries.size();) {
      status.st_mode = DTTOIF(static_cast<mode_t>(entries[next]));
      const char* const name = &entries[next + 1];
      next += std::strlen(name) + 2;
      if (fill(buffer, name, &status, static_cast<off_t>(next), {}) != 0) return;
    }
  });
}

int change(const char* path, const RealTree::Call& call) {
  return path == nullptr ? 0 : answer([&] { overlay().change(relative(path), call); });
}

void add_attribute_operations(fuse_operations& table) {
  table.getattr = on_getattr;
  table.chmod = [](const char* path, mode_t mode, fuse_file_info*) {
    return change(path, [&](int top, const char* name) { return ::fchmodat(top, name, mode, 0); });
  };
  table.chown = [](const char* path, uid_t user, gid_t group, fuse_file_info*) {
    return change(path, [&](int top, const char* name) {
      return ::fchownat(top, name, user, group, AT_SYMLINK_NOFOLLOW);
    });
  };
  table.utimens = [](const char* path, const timespec* times, fuse_file_info*) {
    return change(path, [&](int top, const char* name) {
      return ::utimensat(top, name, times, AT_SYMLINK_NOFOLLOW);
    });
  };
  table.statfs = [](const char*, struct statvfs* space) {
    return answer([&] { *space = overlay().space(); });
  };
}

void add_file_operations(fuse_operations& table) {
  table.open = [](const char* path, fuse_file_info* info) {
    return open_file(path, info->flags & ~(O_CREAT | O_EXCL), 0, info);
  };
  table.create = [](const char* path, mode_t mode, fuse_file_info* info) {
    return open_file(path, info->flags | O_CREAT, mode, info);
  };
  table.read = on_read;
  table.write = on_write;
  table.truncate = on_truncate;
  table.fallocate = on_fallocate;
  table.fsync = [](const char*, int, fuse_file_info* info) {
    return answer([&] { handle_of<OpenFile>(info).sync(); });
  };
  table.release = table.releasedir = [](const char*, fuse_file_info* info) {
    return answer([&] { take_back(info); });
  };
}

void add_name_operations(fuse_operations& table) {
  table.readlink = on_readlink;
  table.opendir = [](const char* path, fuse_file_info* info) {
    return answer(
        [&] { keep(std::make_shared<OpenDirectory>(OpenDirectory{relative(path)}), info); });
  };
  table.readdir = on_readdir;
  table.fsyncdir = [](const char*, int, fuse_file_info* info) {
    return answer([&] { overlay().sync_directory(handle_of<OpenDirectory>(info).path); });
  };
  table.mkdir = [](const char* path, mode_t mode) {
    return answer([&] { overlay().make_directory(relative(path), mode & 07777); });
  };
  table.symlink = [](const char* target, const char* path) {
    return answer([&] { overlay().make_link(target, relative(path)); });
  };
  table.unlink = [](const char* path) { return answer([&] { overlay().remove(relative(path)); }); };
  table.rmdir = [](const char* path) {
    return answer([&] { overlay().remove_directory(relative(path)); });
  };
  table.rename = [](const char* from, const char* to, unsigned flags) {
    return answer([&] { overlay().rename(relative(from), relative(to), flags); });
  };
}

}  // namespace

const fuse_operations& overlay_operations() {
  static const auto operations = [] {
    fuse_operations table{.init = on_init};
    add_attribute_operations(table);
    add_file_operations(table);
    add_name_operations(table);
    return table;
  }();
  return operations;
}

}  // namespace barge::mount

#include "mount/overlay.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <cstdio>

#include "base/error.h"
#include "base/path_text.h"
#include "postgres/files/control_file.h"

namespace barge::mount {
namespace {

class PlainFile : public OpenFile {
 public:
  PlainFile(base::Descriptor file, std::string path, const OverlayOptions& options)
      : file_(std::move(file)), path_(std::move(path)), options_(options) {}

  struct stat status() override { return base::status_of(file_.get(), path_); }
  std::size_t read(std::uint64_t offset, base::MutableBytes bytes) override {
    return base::read_at(file_.get(), bytes, offset, path_);
  }
  void write(std::uint64_t offset, base::Bytes bytes) override {
    if (path_ == postgres::control_file_path) options_.before_control_write();
    base::write_at(file_.get(), bytes, offset, path_);
  }
  void truncate(std::uint64_t size) override {
    if (::ftruncate(file_.get(), static_cast<off_t>(size)) != 0)
      base::throw_file_error("truncate", path_);
  }
  void sync() override {
    if (!options_.log_path.empty() && ::fsync(file_.get()) != 0)
      base::throw_file_error("sync", path_);
  }
  int descriptor() override { return file_.get(); }

 private:
  base::Descriptor file_;
  std::string path_;
  const OverlayOptions& options_;
};

class FileOfBackup : public OpenFile {
 public:
  explicit FileOfBackup(std::unique_ptr<LazyFiles::File> file) : file_(std::move(file)) {}

  struct stat status() override { return file_->status(); }
  std::size_t read(std::uint64_t offset, base::MutableBytes bytes) override {
    read_ahead(offset, bytes.size());
    return file_->read(offset, bytes);
  }
  void write(std::uint64_t offset, base::Bytes bytes) override { file_->write(offset, bytes); }
  void truncate(std::uint64_t size) override { file_->truncate(size); }
  void sync() override { file_->sync(); }
  int descriptor() override { return file_->place(); }

 private:
  // The further a scan has come, the further ahead of it the file is fetched. The kernel sends the
  // requests of a scan a little out of order.
  void read_ahead(std::uint64_t offset, std::uint64_t length) {
    constexpr std::uint64_t slack = 256 * base::kibibyte;
    constexpr std::uint64_t step = base::mebibyte;
    constexpr std::uint64_t furthest = 16 * base::mebibyte;
    const std::lock_guard lock(mutex_);
    if (offset + slack < position_ || offset > position_ + slack) scanned_bytes_ = ahead_ = 0;
    position_ = offset + length;
    scanned_bytes_ += length;
    if (scanned_bytes_ < slack) return;
    ahead_ = std::max(ahead_, position_);
    while (ahead_ < position_ + std::min(4 * scanned_bytes_, furthest) &&
           file_->read_ahead({ahead_, base::round_up(ahead_ + 1, step)}))
      ahead_ = base::round_up(ahead_ + 1, step);
  }

  std::unique_ptr<LazyFiles::File> file_;
  std::mutex mutex_;
  std::uint64_t position_ = 0;
  std::uint64_t scanned_bytes_ = 0;
  std::uint64_t ahead_ = 0;
};

BackupFiles sorted(BackupFiles files) {
  files.sort();
  return files;
}

}  // namespace

Overlay::Overlay(const std::filesystem::path& directory, BackupFiles files, PageSource& source,
                 OverlayOptions options)
    : directory_(std::filesystem::canonical(directory)),
      options_(std::move(options)),
      files_(sorted(std::move(files))),
      real_(directory, files_.directories()),
      lazy_(files_, real_, source, options_.log_path) {}

bool Overlay::is_wal_link(const std::string& path) const {
  return path == "pg_wal" && !options_.wal_link.empty();
}

void Overlay::refuse_if_hidden(const std::string& path) const {
  if (options_.hidden_names.contains(path) || is_wal_link(path) || path == held_control_path)
    base::throw_file_error("change", path, EPERM);
}

struct stat Overlay::status(const std::string& path) {
  if (options_.hidden_names.contains(path) || path == held_control_path)
    base::throw_file_error("examine", path, ENOENT);
  if (auto* const file = files_.find(path); file != nullptr && !file->is_placed())
    return lazy_.status_of(*file);
  if (!is_wal_link(path)) return real_.status(path);
  auto link = lazy_.status_of({.size = options_.wal_link.size()});
  link.st_mode = S_IFLNK | 0777;
  return link;
}

// A file that is placed meanwhile is listed once, as a file of the backup.
std::string Overlay::list(const std::string& path) {
  std::string entries;
  const auto add = [&](std::string_view name, unsigned char type) {
    entries.append(1, static_cast<char>(type)).append(name).append(1, '\0');
  };
  const BackupFiles::File* first = nullptr;
  std::vector<bool> is_listed;
  files_.for_each_in(path, [&](std::string_view name, BackupFiles::File& file) {
    if (first == nullptr) first = &file;
    is_listed.push_back(!file.is_placed());
    if (is_listed.back()) add(name, DT_REG);
  });
  real_.list(path, [&](std::string_view name, unsigned char type) {
    const auto whole = join(path, name);
    const auto* const file = files_.find(whole);
    if ((file == nullptr || !is_listed[static_cast<std::size_t>(file - first)]) &&
        !options_.hidden_names.contains(whole))
      add(name, is_wal_link(whole) ? static_cast<unsigned char>(DT_LNK) : type);
  });
  return entries;
}

std::string Overlay::read_link(const std::string& path) {
  if (is_wal_link(path)) return options_.wal_link;
  std::string target(PATH_MAX, '\0');
  const int length = real_.run("read", path, [&](int directory, const char* name) {
    return static_cast<int>(::readlinkat(directory, name, target.data(), target.size()));
  });
  return target.substr(0, static_cast<std::size_t>(length));
}

struct statvfs Overlay::space() {
  struct statvfs found{};
  real_.run("examine", ".",
            [&](int directory, const char*) { return ::fstatvfs(directory, &found); });
  return found;
}

// A database's first session reads the start of dozens of catalogs, one after the other.
void Overlay::read_catalogs_ahead(std::string_view directory) {
  if (const std::lock_guard lock(mutex_); !visited_databases_.emplace(directory).second) return;
  files_.for_each_in(directory, [&](std::string_view name, BackupFiles::File& file) {
    constexpr std::size_t longest_catalog_number = 4;
    if (name.size() > longest_catalog_number || file.size == 0) return;
    if (const auto opened = lazy_.open(join(directory, name)))
      opened->read_ahead({0, 64 * base::kibibyte});
  });
}

std::unique_ptr<OpenFile> Overlay::open(const std::string& path, int flags, mode_t mode) {
  refuse_if_hidden(path);
  if (path.ends_with("/pg_filenode.map")) read_catalogs_ahead(parent_of(path));
  if (auto file = lazy_.open(path)) {
    if ((flags & O_EXCL) != 0) base::throw_file_error("create", path, EEXIST);
    if ((flags & O_TRUNC) != 0) file->truncate(0);
    return std::make_unique<FileOfBackup>(std::move(file));
  }
  const bool creates = (flags & O_CREAT) != 0;
  if (creates) lazy_.release_name(path);
  flags &= O_ACCMODE | O_EXCL | O_TRUNC | O_SYNC;
  return std::make_unique<PlainFile>(
      creates ? real_.create(path, flags, mode & 07777) : real_.open(path, flags), path, options_);
}

void Overlay::make_directory(const std::string& path, mode_t mode) {
  lazy_.release_name(path);
  real_.run("create", path, [&](int directory, const char* name) {
    return ::mkdirat(directory, name, 0700) != 0 ? -1 : ::fchmodat(directory, name, mode, 0);
  });
}

// A tablespace inside the mount would be reached by a second route once the mount is detached.
void Overlay::make_link(const std::string& target, const std::string& path) {
  if (parent_of(path) == "pg_tblspc" && base::is_inside(target, directory_))
    base::throw_file_error("create", path, EPERM);
  lazy_.release_name(path);
  real_.run("create", path, [&](int directory, const char* name) {
    return ::symlinkat(target.c_str(), directory, name);
  });
}

void Overlay::change(const std::string& path, const RealTree::Call& call) {
  refuse_if_hidden(path);
  if (const auto file = lazy_.open(path)) file->place();
  real_.run("change", path, call);
}

void Overlay::remove(const std::string& path) {
  refuse_if_hidden(path);
  if (const auto file = lazy_.open(path)) return file->remove();
  if (path == "postmaster.pid") options_.before_server_exit();
  real_.run("remove", path,
            [](int directory, const char* name) { return ::unlinkat(directory, name, 0); });
}

// The removal of the directory's files is recorded first, or a crash could bring them back without
// their directory.
void Overlay::remove_directory(const std::string& path) {
  files_.for_each_in(path, [&](std::string_view /*name*/, BackupFiles::File& file) {
    if (!file.is_placed()) base::throw_file_error("remove", path, ENOTEMPTY);
  });
  if (lazy_.has_unsynced_loss()) lazy_.sync_all();
  real_.run("remove", path, [](int directory, const char* name) {
    return ::unlinkat(directory, name, AT_REMOVEDIR);
  });
}

void Overlay::release_names(const std::string& path) {
  refuse_if_hidden(path);
  lazy_.release_name(path);
  for (const auto& directory : files_.directories()) {
    if (directory != path && !directory.starts_with(path + '/')) continue;
    files_.for_each_in(directory, [&](std::string_view name, BackupFiles::File& /*file*/) {
      lazy_.release_name(join(directory, name));
    });
  }
}

// A server renames only small files and directories, so they are simply fetched whole first.
void Overlay::rename(const std::string& from, const std::string& to, unsigned flags) {
  release_names(from);
  release_names(to);
  real_.run("rename", from, [&](int directory, const char* name) {
    return ::renameat2(directory, name, directory, to.c_str(), flags);
  });
}

void Overlay::sync_directory(const std::string& path) {
  if (lazy_.has_unsynced_loss()) return lazy_.sync_all();
  if (!options_.log_path.empty()) real_.sync_directory(path);
}

}  // namespace barge::mount

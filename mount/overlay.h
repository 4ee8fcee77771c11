#pragma once

#include <sys/statvfs.h>

#include "mount/lazy_files.h"

namespace barge::mount {

// A file that a program has opened through the mount. Thread-safe.
class OpenFile {
 public:
  virtual ~OpenFile() = default;

  virtual struct stat status() = 0;
  // Returns fewer bytes only at the end of the file.
  virtual std::size_t read(std::uint64_t offset, base::MutableBytes bytes) = 0;
  virtual void write(std::uint64_t offset, base::Bytes bytes) = 0;
  virtual void truncate(std::uint64_t size) = 0;
  virtual void sync() = 0;
  // The real file, for calls that neither read nor change its content.
  virtual int descriptor() = 0;
};

struct OverlayOptions {
  // Without a log, nothing is synced.
  std::string log_path;
  // These names at the top do not show.
  std::set<std::string, std::less<>> hidden_names;
  // If this is not empty, pg_wal shows as a symlink with this target.
  std::string wal_link;
  std::function<void()> before_control_write = [] {};
  // A server removes postmaster.pid as its last step.
  std::function<void()> before_server_exit = [] {};
};

// A real directory, together with the files of a backup that it does not have yet. Every change
// goes straight to the real directory. Thread-safe. Failures throw with an errno.
class Overlay {
 public:
  // Call this before the mount covers `directory`. The source must outlive this object.
  Overlay(const std::filesystem::path& directory, BackupFiles files, PageSource& source,
          OverlayOptions options);

  const BackupFiles& backup_files() const { return files_; }
  LazyFiles& lazy_files() { return lazy_; }

  struct stat status(const std::string& path);
  // Each entry is its d_type as one byte, its name, and a NUL.
  std::string list(const std::string& path);
  std::string read_link(const std::string& path);
  struct statvfs space();

  // `mode` is used only with O_CREAT.
  std::unique_ptr<OpenFile> open(const std::string& path, int flags, mode_t mode = 0);
  void make_directory(const std::string& path, mode_t mode);
  void make_link(const std::string& target, const std::string& path);
  // Makes a call that changes a file's owner, mode or times.
  void change(const std::string& path, const RealTree::Call& call);
  void remove(const std::string& path);
  void remove_directory(const std::string& path);
  void rename(const std::string& from, const std::string& to, unsigned flags);
  void sync_directory(const std::string& path);

 private:
  bool is_wal_link(const std::string& path) const;
  void refuse_if_hidden(const std::string& path) const;
  void release_names(const std::string& path);
  void read_catalogs_ahead(std::string_view directory);

  std::filesystem::path directory_;
  OverlayOptions options_;
  BackupFiles files_;
  RealTree real_;
  LazyFiles lazy_;
  std::mutex mutex_;
  std::set<std::string, std::less<>> visited_databases_;
};

}  // namespace barge::mount

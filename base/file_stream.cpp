#include "base/file_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/direct_writer.h"
#include "base/error.h"
#include "base/exclusive_rename.h"

namespace barge::base {
namespace {

Descriptor duplicate(int standard_stream, const std::string& description) {
  Descriptor copy(::fcntl(standard_stream, F_DUPFD_CLOEXEC, 0));
  if (!copy) throw_system_error("use " + description, errno);
  return copy;
}

// The default pipe size of 64 KiB would cause many context switches for each batch.
void widen_if_pipe(int file, const struct stat& status) {
  if (S_ISFIFO(status.st_mode)) ::fcntl(file, F_SETPIPE_SZ, static_cast<int>(mebibyte));
}

bool lacks_hard_links(int code) { return code == EPERM || code == EOPNOTSUPP || code == ENOSYS; }

}  // namespace

FileInput::FileInput(const std::string& path, const Cancellation& cancellation)
    : cancellation_(cancellation),
      description_(path == "-" ? "standard input" : quote(path)),
      file_(path == "-" ? duplicate(STDIN_FILENO, description_) : open_file(path, O_RDONLY)) {
  const auto status = status_of(file_.get(), path);
  widen_if_pipe(file_.get(), status);
  if (!S_ISREG(status.st_mode)) return;
  const auto start = std::min(::lseek(file_.get(), 0, SEEK_CUR), status.st_size);
  if (start < 0) return;
  start_ = static_cast<std::uint64_t>(start);
  size_ = static_cast<std::uint64_t>(status.st_size - start);
  ::posix_fadvise(file_.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
}

bool FileInput::is_terminal() const { return ::isatty(file_.get()) != 0; }

std::size_t FileInput::read_some(MutableBytes bytes) {
  while (true) {
    if (!size_) cancellation_.wait_for_descriptor(file_.get(), POLLIN);
    const auto count = ::read(file_.get(), bytes.data(), bytes.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR && errno != EAGAIN) throw_system_error("read " + description_, errno);
  }
}

void FileInput::seek(std::uint64_t offset) {
  if (::lseek(file_.get(), static_cast<off_t>(start_ + offset), SEEK_SET) < 0) {
    throw_system_error("seek in " + description_, errno);
  }
}

std::size_t FileInput::read_at(std::uint64_t offset, MutableBytes bytes) const try {
  // What lies behind in a large file leaves the page cache, which a database may need. The stretch
  // just behind stays, because other threads are still reading it.
  constexpr std::uint64_t kept_bytes = 512 * mebibyte;
  constexpr std::uint64_t stretch_bytes = 32 * mebibyte;
  if (const auto end = (start_ + offset + bytes.size()) / stretch_bytes * stretch_bytes;
      end > kept_bytes && end > start_ + offset)
    ::posix_fadvise(file_.get(), static_cast<off_t>(end - 2 * stretch_bytes), stretch_bytes,
                    POSIX_FADV_DONTNEED);
  return base::read_at(file_.get(), bytes, start_ + offset, "");
} catch (const Error& error) {
  throw_system_error("read " + description_, error.code());
}

void FileInput::prefetch(Extent range) const {
  if (range.offset >= size_.value_or(0)) return;
  ::posix_fadvise(file_.get(), static_cast<off_t>(start_ + range.offset),
                  static_cast<off_t>(range.length), POSIX_FADV_WILLNEED);
}

FileOutput::FileOutput(const std::string& path, const Cancellation& cancellation)
    : cancellation_(cancellation), description_(path == "-" ? "standard output" : quote(path)) {
  struct stat existing{};
  if (path == "-") {
    file_ = duplicate(STDOUT_FILENO, description_);
  } else if (::stat(path.c_str(), &existing) != 0) {
    if (errno != ENOENT) fail();
    create_beside(path);
  } else if (S_ISREG(existing.st_mode)) {
    if (existing.st_nlink == 1) files_.push_back(FileIdentity::of(existing));
    create_beside(std::filesystem::canonical(path));
  } else {
    file_ = open_file(path, O_WRONLY);
  }
  const auto status = status_of(file_.get(), path);
  widen_if_pipe(file_.get(), status);
  on_disk_ = S_ISREG(status.st_mode) || S_ISBLK(status.st_mode);
  if (S_ISREG(status.st_mode)) files_.push_back(FileIdentity::of(status));
}

FileOutput::FileOutput(Descriptor directory, std::string name, const std::string& path,
                       const Cancellation& cancellation)
    : cancellation_(cancellation),
      description_(quote(path)),
      on_disk_(true),
      directory_(std::move(directory)),
      final_name_(std::move(name)) {
  create_unnamed();
}

FileOutput::~FileOutput() {
  if (!temporary_name_.empty()) ::unlinkat(directory_.get(), temporary_name_.c_str(), 0);
}

void FileOutput::create_beside(const std::string& path) {
  const auto location = std::filesystem::path(".") / path;
  final_name_ = location.filename();
  directory_ = try_open_at(AT_FDCWD, location.parent_path().c_str(), O_RDONLY | O_DIRECTORY);
  if (!directory_) fail();
  create_unnamed();
}

void FileOutput::create_unnamed() {
  // An unnamed file disappears even after a kill or a power failure. Some file systems, such as
  // NFS, do not support unnamed files.
  file_ = try_open_at(directory_.get(), ".", O_WRONLY | O_TMPFILE, 0600);
  if (file_ && ::access(path_of_descriptor(file_.get()).c_str(), F_OK) == 0) return;
  const auto name = temporary_name();
  file_ = try_open_at(directory_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file_) fail();
  temporary_name_ = name;
}

bool FileOutput::is_terminal() const { return ::isatty(file_.get()) != 0; }

void FileOutput::write(Bytes bytes) {
  cancellation_.check();
  if (on_disk_ && write_behind_.is_due(bytes.size())) write_behind_.start([this] { write_back(); });
  // A small file stays in the page cache, and needs no buffers.
  constexpr std::uint64_t direct_start = mebibyte;
  if (plain_bytes_ < direct_start && plain_bytes_ + bytes.size() >= direct_start &&
      !is_written_in_place()) {
    const auto count = direct_start - plain_bytes_;
    write_plainly(bytes.first(count));
    bytes = bytes.subspan(count);
    direct_ = DirectWriter::open(file_.get(), direct_start, description_);
  }
  direct_ ? direct_->write(bytes) : write_plainly(bytes);
}

void FileOutput::write_plainly(Bytes bytes) {
  plain_bytes_ += bytes.size();
  while (!bytes.empty()) {
    // Poll first, because a signal interrupts a write to a full pipe only if the write has already
    // transferred some bytes.
    if (!on_disk_) cancellation_.wait_for_descriptor(file_.get(), POLLOUT);
    const auto count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    } else if (errno != EAGAIN && errno != EINTR) {
      fail();
    }
  }
}

// Dropping the synced pages keeps the archive from evicting a database from the page cache.
void FileOutput::write_back() const {
  if (::fdatasync(file_.get()) != 0) fail();
  ::posix_fadvise(file_.get(), 0, 0, POSIX_FADV_DONTNEED);
}

void FileOutput::commit() {
  sync_content();
  if (is_written_in_place()) return;
  if (temporary_name_.empty()) {
    const auto name = temporary_name();
    if (!link_as(name)) fail_to_link();
    temporary_name_ = name;
  }
  const int directory = directory_.get();
  if (::renameat(directory, temporary_name_.c_str(), directory, final_name_.c_str()) != 0) fail();
  temporary_name_.clear();
  sync_name();
}

bool FileOutput::commit_if_absent() {
  sync_content();
  bool linked = link_as(final_name_);
  if (!linked && lacks_hard_links(errno) && !temporary_name_.empty()) {
    linked = rename_if_absent(directory_.get(), temporary_name_, final_name_, description_);
  } else if (!linked && errno != EEXIST) {
    fail_to_link();
  }
  // NFS also reports EEXIST if it made the link and then received a retransmission of the request.
  linked = linked || identity_at(directory_.get(), final_name_) ==
                         FileIdentity::of(status_of(file_.get(), final_name_));
  sync_name();
  return linked;
}

void FileOutput::sync_content() {
  if (direct_) direct_->finish();
  write_behind_.wait();
  if (on_disk_ && ::fsync(file_.get()) != 0) fail();
  cancellation_.check();
}

bool FileOutput::link_as(const std::string& name) {
  const bool named = !temporary_name_.empty();
  const auto from = named ? temporary_name_ : path_of_descriptor(file_.get());
  return ::linkat(directory_.get(), from.c_str(), directory_.get(), name.c_str(),
                  named ? 0 : AT_SYMLINK_FOLLOW) == 0;
}

void FileOutput::sync_name() {
  // The link count is stored in the inode. On a file system without a journal, syncing only the
  // directory would not make the link count durable.
  if (::fsync(file_.get()) != 0 || ::fsync(directory_.get()) != 0) fail();
}

void FileOutput::fail_to_link() const {
  const int code = errno;
  throw_system_error((lacks_hard_links(code) ? "make a hard link for " : "write ") + description_,
                     code);
}

void FileOutput::fail() const {
  const int code = errno;
  throw_system_error("write " + description_, code);
}

}  // namespace barge::base

#include "walstream/receiver/spool_directory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"

namespace barge::walstream {
namespace {

namespace fs = std::filesystem;

constexpr const char* spare_suffix = ".spare";
constexpr const char* new_file_name = ".preparing";
constexpr std::uint64_t most_spare_bytes = 256 * base::mebibyte;
// Zeros are written and awaited in pieces of this size, so that a commit's flush never queues
// behind much data.
constexpr std::size_t fill_step_bytes = 512 * base::kibibyte;
// The open segment, and those that are prepared ahead.
constexpr std::size_t usual_unstored_files = 3;

std::uint64_t count_free_bytes(int directory) {
  struct statvfs disk{};
  if (::fstatvfs(directory, &disk) != 0 || disk.f_blocks == 0) return UINT64_MAX;
  return disk.f_bavail * disk.f_frsize;
}

void forget_cached(int file) { ::posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED); }

// Detects hard links, as left by 'cp -al'. Writing to such a file would change the other copy of
// the spool too.
bool has_hard_links(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_nlink > 1;
}

void remove_file(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) base::throw_file_error("remove", path);
}

}  // namespace

SpoolDirectory::SpoolDirectory(fs::path path, SegmentSize size)
    : path_(std::move(path)),
      size_(size),
      directory_(base::open_file(path_, O_RDONLY | O_DIRECTORY)),
      identity_(base::FileIdentity::of(base::status_of(directory_.get(), path_.native()))),
      spares_(list(spare_suffix)) {}

void SpoolDirectory::check_in_place() const {
  if (base::identity_at(AT_FDCWD, path_) == identity_) return;
  base::throw_failure(fmt::format("the spool {} has been moved, replaced or unmounted",
                                  base::quote(path_.native())),
                      "no WAL is acknowledged meanwhile, so synchronous commits wait; move it "
                      "back, or restart the receiver with the new path");
}

std::set<SegmentId> SpoolDirectory::list(std::string_view suffix) const {
  std::set<SegmentId> found;
  for (const auto& item : fs::directory_iterator(path_)) {
    const std::string name = item.path().filename();
    const auto id = size_.parse_name(name.substr(0, 24));
    if (id && name.substr(24) == suffix) found.insert(*id);
  }
  return found;
}

std::vector<SegmentId> SpoolDirectory::list_open() const {
  const auto found = list("");
  return {found.begin(), found.end()};
}

// Only a spare from an earlier position is safe to reuse. Its leftover pages have the wrong
// address, and so end the WAL. Pages from the same position on another timeline would look valid.
std::optional<std::string> SpoolDirectory::take_spare(Lsn before) {
  const std::lock_guard lock(mutex_);
  const auto spare = std::ranges::find_if(spares_, [&](SegmentId id) { return id.start < before; });
  if (spare == spares_.end()) return std::nullopt;
  auto path = path_of({spares_.extract(spare).value()}) + spare_suffix;
  if (has_hard_links(path)) remove_file(path);
  return path;
}

base::Descriptor SpoolDirectory::prepare(SegmentId id, const std::stop_token& stop) {
  const auto path = path_of({id});
  const bool exists = base::identity_at(AT_FDCWD, path).has_value();
  if (!exists && errno != ENOENT) base::throw_file_error("examine", path);
  const auto source = exists ? path : take_spare(id.start).value_or(path_ / new_file_name);
  // Segments leave the spool only once they are stored, perhaps on the same disk. So a spool that
  // is behind must leave room to store them. Stored ones do not count: those of a long record stay
  // until its end has arrived.
  if (source == path_ / new_file_name && count_free_bytes(directory_.get()) < 3 * size_.bytes() &&
      list("").size() >= list(stored_suffix).size() + usual_unstored_files)
    base::throw_file_error("write", path, ENOSPC);
  auto file = base::open_file(source, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
  try {
    base::give_to_owner_of(directory_.get(), file.get(), path);
    if (!fill(file.get(), path, stop)) return {};
  } catch (const base::Error&) {
    if (!exists) ::unlink(source.c_str());  // On a full disk the sealer needs that room.
    throw;
  }
  rename(source, path);
  return file;
}

bool SpoolDirectory::fill(int file, const std::string& path, const std::stop_token& stop) const {
  auto offset = static_cast<std::uint64_t>(base::status_of(file, path).st_size);
  if (offset >= size_.bytes()) return true;
  base::Buffer zeros;
  zeros.append_zeros(fill_step_bytes);
  for (; offset < size_.bytes(); offset += fill_step_bytes) {
    if (stop.stop_requested()) return false;
    base::write_at(file, zeros.bytes().first(std::min(fill_step_bytes, size_.bytes() - offset)),
                   offset, path);
    if (::sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) != 0)
      base::throw_file_error("write", path);
  }
  base::sync_data(file, path);
  // The kernel caches large writes in large pieces, and would write a whole piece for each commit.
  forget_cached(file);
  return true;
}

void SpoolDirectory::settle() const {
  remove_file(path_ / new_file_name);
  for (const auto id : list("")) {
    const auto path = path_of({id});
    if (has_hard_links(path)) break_hard_link(path);
    const auto file = base::open_file(path, O_RDONLY);
    base::sync_data(file.get(), path);
    forget_cached(file.get());
  }
  sync();
}

void SpoolDirectory::break_hard_link(const std::string& path) const {
  const std::string own = path_ / new_file_name;
  fs::copy_file(path, own);
  const auto file = base::open_file(own, O_RDONLY);
  base::give_to_owner_of(directory_.get(), file.get(), own);
  base::sync_data(file.get(), own);
  rename(own, path);
}

void SpoolDirectory::repair(const SpoolFile& file, std::uint64_t offset, base::Bytes bytes) const {
  const auto path = path_of(file);
  const auto opened = base::open_file(path, O_WRONLY | O_NOFOLLOW);
  base::write_at(opened.get(), bytes, offset, path);
  base::sync_data(opened.get(), path);
}

void SpoolDirectory::close(SegmentId id, std::uint64_t valid_bytes) const {
  const auto path = path_of({id});
  const auto file = base::open_file(path, O_WRONLY | O_NOFOLLOW);
  if (::ftruncate(file.get(), static_cast<off_t>(valid_bytes)) != 0)
    base::throw_file_error("shorten", path);
  base::sync_data(file.get(), path);
  rename(path, path_of({id, true}));
}

void SpoolDirectory::mark_stored(SegmentId id) const {
  const auto path = path_of({id}) + stored_suffix;
  if (const auto mark =
          base::try_open_at(AT_FDCWD, path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600))
    base::give_to_owner_of(directory_.get(), mark.get(), path);
}

std::uint64_t SpoolDirectory::most_spares() const {
  return std::clamp<std::uint64_t>(most_spare_bytes / size_.bytes(), 2, 16);
}

bool SpoolDirectory::is_nearly_full() const {
  return count_free_bytes(directory_.get()) <= most_spares() * size_.bytes();
}

void SpoolDirectory::release(const SpoolFile& file) {
  remove_file(path_of(file) + stored_suffix);
  // A disk that is nearly full needs the room for the archive, or for a backup.
  const bool has_room = !is_nearly_full();
  std::unique_lock lock(mutex_);
  const bool is_wanted = recycles_ && !file.is_closed && spares_.size() < most_spares() && has_room;
  lock.unlock();
  if (!has_room) drop_spares();
  if (!is_wanted || !base::identity_at(AT_FDCWD, path_of(file))) return remove(file);
  rename(path_of(file), path_of(file) + spare_suffix);
  lock.lock();
  spares_.insert(file.id);
}

void SpoolDirectory::drop_spares() {
  const std::lock_guard lock(mutex_);
  for (; !spares_.empty(); spares_.erase(spares_.begin()))
    remove_file(path_of({*spares_.begin()}) + spare_suffix);
}

void SpoolDirectory::stop_recycling() {
  {
    const std::lock_guard lock(mutex_);
    recycles_ = false;
  }
  drop_spares();
}

void SpoolDirectory::remove(const SpoolFile& file) const {
  remove_file(path_of(file) + stored_suffix);
  remove_file(path_of(file));
  sync();
}

std::string SpoolDirectory::set_aside(SegmentId id) const {
  auto path = path_of({id}) + ".stray";
  rename(path_of({id}), path);
  return path;
}

void SpoolDirectory::rename(const std::string& from, const std::string& to) const {
  if (::rename(from.c_str(), to.c_str()) != 0) base::throw_file_error("rename", from);
  sync();
}

void SpoolDirectory::sync() const {
  if (::fsync(directory_.get()) != 0) base::throw_file_error("sync", path_.native());
}

}  // namespace barge::walstream

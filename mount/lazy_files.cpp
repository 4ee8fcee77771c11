#include "mount/lazy_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"

namespace barge::mount {
namespace {

Ranges ranges_from(std::uint64_t offset, std::uint64_t end = end_of_any_file) {
  return Ranges(Range(offset, end));
}

void resize(int file, std::uint64_t size, const std::string& path) {
  if (::ftruncate(file, static_cast<off_t>(size)) != 0) base::throw_file_error("truncate", path);
}

}  // namespace

LazyFiles::File::~File() {
  base::Descriptor closed_after_the_lock;
  const std::lock_guard lock(owner_.mutex_);
  auto& state = *state_;
  if (--state.user_count > 0) return;
  closed_after_the_lock = std::move(state.real);
  const bool is_done = state.missing.empty() || state.is_removed;
  if (!state.file.is_placed() || (is_done && state.change_count == state.logged_change_count))
    owner_.states_.erase(&state.file);
}

// A real file that the log does not mention is left over from a run that has crashed.
int LazyFiles::File::place_locked() {
  auto& state = *state_;
  if (state.real) return state.real.get();
  if (state.file.is_placed()) {
    state.real = owner_.real_.open(state.path, O_RDWR);
    return state.real.get();
  }
  auto real = owner_.real_.create(state.path, O_RDWR | O_TRUNC, state.file.mode);
  if (state.file.size > 0) resize(real.get(), state.file.size, state.path);
  state.real = std::move(real);
  state.file.set_placed();
  settle({});
  return state.real.get();
}

int LazyFiles::File::place() {
  const std::lock_guard lock(state_->mutex);
  return place_locked();
}

void LazyFiles::File::settle(const Ranges& ranges) {
  state_->missing -= ranges;
  if (!owner_.log_ || state_->is_removed) return;
  state_->unlogged += ranges;
  ++state_->change_count;
}

Ranges LazyFiles::File::missing_in(Range range) const {
  const std::lock_guard lock(state_->mutex);
  return state_->missing & range;
}

bool LazyFiles::File::is_complete() const {
  const std::lock_guard lock(state_->mutex);
  return state_->file.is_placed() && (state_->missing.empty() || state_->is_removed);
}

struct stat LazyFiles::File::status() const {
  const std::lock_guard lock(state_->mutex);
  if (state_->real) return base::status_of(state_->real.get(), state_->path);
  return state_->file.is_placed() ? owner_.real_.status(state_->path)
                                  : owner_.status_of(state_->file);
}

std::size_t LazyFiles::File::read(std::uint64_t offset, base::MutableBytes bytes) {
  const Range wanted(offset, offset + bytes.size());
  Ranges missing;
  std::size_t length = 0;
  {
    const std::lock_guard lock(state_->mutex);
    missing = state_->missing & wanted;
    if (state_->file.is_placed() && !boost::icl::contains(missing, wanted)) {
      length = base::read_at(place_locked(), bytes, offset, state_->path);
    } else if (!missing.empty()) {
      length = boost::icl::upper(missing) - offset;
    }
  }
  for (const auto& range : missing) {
    const auto part = bytes.subspan(range.lower() - offset, boost::icl::length(range));
    owner_.source_.read(owner_.files_.section(), owner_.files_.path_in_backup(state_->path),
                        range.lower(), part);
    if (owner_.log_) supply(range.lower(), part);
  }
  return length;
}

void LazyFiles::File::write(std::uint64_t offset, base::Bytes bytes) {
  const std::lock_guard lock(state_->mutex);
  base::write_at(place_locked(), bytes, offset, state_->path);
  if (const auto covered = state_->missing & Range(offset, offset + bytes.size()); !covered.empty())
    settle(covered);
}

// If the log says that a range is missing, that range must not come back in a later, longer file.
void LazyFiles::File::record_loss(bool is_in_log) {
  if (is_in_log) return sync();
  ++owner_.loss_count_;
}

void LazyFiles::File::truncate(std::uint64_t size) {
  std::unique_lock lock(state_->mutex);
  resize(place_locked(), size, state_->path);
  settle(ranges_from(size));
  const bool is_in_log = state_->may_be_in_log;
  lock.unlock();
  record_loss(is_in_log);
}

void LazyFiles::File::remove() {
  std::unique_lock lock(state_->mutex);
  place_locked();
  owner_.real_.run("remove", state_->path,
                   [](int directory, const char* name) { return ::unlinkat(directory, name, 0); });
  auto still_readable = state_->missing;
  settle(ranges_from(0));
  state_->missing = std::move(still_readable);
  state_->is_removed = true;
  const bool is_in_log = state_->may_be_in_log;
  lock.unlock();
  record_loss(is_in_log);
}

void LazyFiles::File::sync() {
  if (!owner_.log_ || !state_->file.is_placed()) return;
  std::unique_lock lock(state_->mutex);
  const int real = state_->is_removed ? state_->real.get() : place_locked();
  lock.unlock();
  owner_.commit({this}, [&](bool has_news) {
    if (real >= 0) base::sync_data(real, state_->path);
    if (has_news) owner_.real_.sync_directory(std::string(parent_of(state_->path)));
  });
}

void LazyFiles::File::supply(std::uint64_t offset, base::Bytes bytes) {
  const std::lock_guard lock(state_->mutex);
  if (state_->is_removed) return;
  const int real = place_locked();
  const auto missing = state_->missing & Range(offset, offset + bytes.size());
  for (const auto& range : missing) {
    base::write_at(real, bytes.subspan(range.lower() - offset, boost::icl::length(range)),
                   range.lower(), state_->path);
  }
  if (!missing.empty()) settle(missing);
}

// The real file may have a write there that a crash has taken back.
void LazyFiles::File::supply_holes(const Ranges& holes) {
  std::unique_lock lock(state_->mutex);
  if (state_->is_removed) return;
  place_locked();
  if (!state_->may_be_in_log) return settle(holes);
  lock.unlock();
  for (const auto& hole : holes) fetch(hole);
}

void LazyFiles::File::fetch(Range range) {
  base::Buffer buffer;
  for (const auto& missing : missing_in(range)) {
    for (auto offset = missing.lower(); offset < missing.upper(); offset += buffer.size()) {
      buffer.truncate(0);
      owner_.source_.read(owner_.files_.section(), owner_.files_.path_in_backup(state_->path),
                          offset,
                          buffer.extend(std::min(missing.upper() - offset, base::mebibyte)));
      supply(offset, buffer.bytes());
    }
  }
}

bool LazyFiles::File::read_ahead(Range range) {
  const auto missing = missing_in(range);
  if (missing.empty()) return true;
  const auto hull = boost::icl::hull(missing);
  return owner_.source_.read_ahead(owner_.files_.section(),
                                   owner_.files_.path_in_backup(state_->path),
                                   {hull.lower(), boost::icl::length(hull)});
}

LazyFiles::LazyFiles(BackupFiles& files, const RealTree& real, PageSource& source,
                     const std::string& log_path)
    : files_(files), real_(real), source_(source) {
  (void)::clock_gettime(CLOCK_REALTIME, &start_time_);
  if (log_path.empty()) return;
  log_.emplace(log_path, [this](const FillLog::Item& item) { load(item); });
  // A crash may have come between a truncation or a removal and its record.
  for (const auto& file : use_all()) {
    auto& state = *file->state_;
    try {
      const auto size = static_cast<std::uint64_t>(real_.status(state.path).st_size);
      if (size < state.file.size) file->settle(ranges_from(size));
    } catch (const base::Error& error) {
      if (error.code() != ENOENT) throw;
      file->settle(ranges_from(0));
      state.is_removed = true;
    }
  }
  sync_all();
}

void LazyFiles::load(const FillLog::Item& item) {
  auto* const file = files_.find(item.path);
  if (file == nullptr) {
    base::throw_damaged("the record of the restore names " + base::quote(item.path) +
                        ", which the backup lacks");
  }
  if (file->is_placed() && !states_.contains(file)) return;
  auto& state = *find_or_add(*file, item.path);
  file->set_placed();
  state.may_be_in_log = true;
  state.missing -= item.settled;
  if (state.missing.empty()) states_.erase(file);
}

std::shared_ptr<LazyFiles::State>& LazyFiles::find_or_add(BackupFiles::File& file,
                                                          const std::string& path) {
  auto& state = states_[&file];
  if (state) return state;
  state = std::shared_ptr<State>(new State{file, path});
  state->missing = ranges_from(0, file.size);
  return state;
}

std::unique_ptr<LazyFiles::File> LazyFiles::use(const std::shared_ptr<State>& state) {
  auto file = std::make_unique<File>(*this, state);
  ++state->user_count;
  return file;
}

std::vector<std::unique_ptr<LazyFiles::File>> LazyFiles::use_all() {
  std::vector<std::unique_ptr<File>> files;
  const std::lock_guard lock(mutex_);
  files.reserve(states_.size());
  for (const auto& [file, state] : states_) files.push_back(use(state));
  return files;
}

std::unique_ptr<LazyFiles::File> LazyFiles::open_even_if_removed(const std::string& path) {
  auto* const file = files_.find(path);
  if (file == nullptr) return nullptr;
  const std::lock_guard lock(mutex_);
  return file->is_placed() && !states_.contains(file) ? nullptr : use(find_or_add(*file, path));
}

std::unique_ptr<LazyFiles::File> LazyFiles::open(const std::string& path) {
  auto file = open_even_if_removed(path);
  return file && !file->state_->is_removed ? std::move(file) : nullptr;
}

// Users that still have the file keep its descriptor, since its name may now go to another file.
void LazyFiles::release_name(const std::string& path) {
  const auto file = open_even_if_removed(path);
  if (!file) return;
  if (!file->state_->is_removed) {
    file->place();
    file->fetch({0, end_of_any_file});
  }
  file->sync();
  file->state_->is_removed = true;
}

struct stat LazyFiles::status_of(const BackupFiles::File& file) const {
  auto status = real_.top();
  status.st_mode = S_IFREG | file.mode;
  status.st_nlink = 1;
  status.st_size = static_cast<off_t>(file.size);
  status.st_blocks = (status.st_size + 511) / 512;
  status.st_atim = status.st_mtim = status.st_ctim = start_time_;
  return status;
}

// The ranges stay `unlogged` until they are in the log, so that a concurrent sync does not return
// before that.
void LazyFiles::commit(const std::vector<File*>& files,
                       const std::function<void(bool has_news)>& make_durable) {
  if (has_failed_) base::throw_system_error("sync the restored files", EIO);
  std::vector<FillLog::Item> items;
  std::vector<std::pair<State*, std::uint64_t>> changes;
  for (const auto* file : files) {
    auto& state = *file->state_;
    const std::lock_guard lock(state.mutex);
    if (state.change_count == state.logged_change_count) continue;
    state.may_be_in_log = true;
    items.push_back({state.path, state.unlogged});
    changes.emplace_back(&state, state.change_count);
  }
  try {
    make_durable(!items.empty());
    log_->append(items);
  } catch (const std::exception&) {
    has_failed_ = true;
    throw;
  }
  for (std::size_t i = 0; const auto& [state, count] : changes) {
    const std::lock_guard lock(state->mutex);
    state->unlogged -= items[i++].settled;
    state->logged_change_count = std::max(state->logged_change_count, count);
  }
}

void LazyFiles::sync_all() {
  if (!log_) return;
  const std::lock_guard lock(sync_mutex_);
  const auto loss_count = loss_count_.load();
  const auto used = use_all();
  std::vector<File*> files;
  files.reserve(used.size());
  for (const auto& file : used) files.push_back(file.get());
  commit(files, [this](bool /*has_news*/) { real_.sync_all(); });
  synced_loss_count_ = loss_count;
}

bool LazyFiles::is_complete() {
  bool is_placed = true;
  for (const auto& directory : files_.directories())
    files_.for_each_in(directory,
                       [&](auto /*name*/, auto& file) { is_placed &= file.is_placed(); });
  return is_placed && std::ranges::all_of(use_all(), &File::is_complete);
}

}  // namespace barge::mount

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "mount/backup_files.h"
#include "mount/fill_log.h"
#include "mount/page_source.h"
#include "mount/real_tree.h"

namespace barge::mount {

// Keeps track of which bytes of a backup's files are still missing from the real directory.
// Thread-safe. Failures throw with an errno.
//
// A range is *settled* once it has been fetched, overwritten or cut off. The log gets a range only
// after the real file is durable. So a crash can take a range back to the backup's content, as it
// can undo any write that was not synced, but it never leaves zeros there.
class LazyFiles {
  struct State;

 public:
  // A file that still needs the backup, or whose progress the log lacks. Thread-safe.
  class File {
   public:
    File(LazyFiles& owner, std::shared_ptr<State> state)
        : owner_(owner), state_(std::move(state)) {}
    File(const File&) = delete;
    ~File();

    struct stat status() const;
    // Returns fewer bytes only at the end of the file.
    std::size_t read(std::uint64_t offset, base::MutableBytes bytes);
    void write(std::uint64_t offset, base::Bytes bytes);
    void truncate(std::uint64_t size);
    // The file stays usable through this object.
    void remove();
    void sync();
    // Creates the real file if need be. The descriptor is valid for as long as this object.
    int place();

    // Stores bytes of the backup, wherever they are still missing.
    void supply(std::uint64_t offset, base::Bytes bytes);
    // Says that the backup has a hole in these ranges.
    void supply_holes(const Ranges& holes);
    // Fetches and stores what is missing of `range`.
    void fetch(Range range);
    // Starts to fetch `range` into the cache. Returns false if that must be asked for again later.
    bool read_ahead(Range range);
    bool is_complete() const;

   private:
    friend class LazyFiles;

    Ranges missing_in(Range range) const;
    // These two need the state's mutex.
    int place_locked();
    void settle(const Ranges& ranges);
    void record_loss(bool is_in_log);

    LazyFiles& owner_;
    std::shared_ptr<State> state_;
  };

  // Without a `log_path`, nothing survives this object. The references must outlive this object.
  LazyFiles(BackupFiles& files, const RealTree& real, PageSource& source,
            const std::string& log_path);

  // Returns null if the real directory alone says what is at `path`.
  std::unique_ptr<File> open(const std::string& path);
  // Call this before `path` is renamed or gets a new file. It fetches what is missing there. On
  // return, no crash can bring back the backup's file.
  void release_name(const std::string& path);
  struct stat status_of(const BackupFiles::File& file) const;

  // Makes the whole real directory durable. After a failure, every later sync fails too, since the
  // kernel may have dropped what it could not write.
  void sync_all();
  bool has_unsynced_loss() const { return log_ && loss_count_ != synced_loss_count_; }
  bool is_complete();

 private:
  struct State {
    BackupFiles::File& file;
    std::string path;
    // The owner's mutex guards this count. While it is zero, no other member changes.
    unsigned user_count = 0;
    std::mutex mutex;
    base::Descriptor real;
    Ranges missing;
    Ranges unlogged;
    // The log is up to date if these two are equal.
    std::uint64_t change_count = 0;
    std::uint64_t logged_change_count = 0;
    bool may_be_in_log = false;
    // The name no longer leads to this state.
    std::atomic<bool> is_removed = false;
  };

  // These two need the mutex.
  std::shared_ptr<State>& find_or_add(BackupFiles::File& file, const std::string& path);
  std::unique_ptr<File> use(const std::shared_ptr<State>& state);
  std::unique_ptr<File> open_even_if_removed(const std::string& path);
  std::vector<std::unique_ptr<File>> use_all();
  void load(const FillLog::Item& item);
  void commit(const std::vector<File*>& files,
              const std::function<void(bool has_news)>& make_durable);

  BackupFiles& files_;
  const RealTree& real_;
  PageSource& source_;
  timespec start_time_{};
  std::optional<FillLog> log_;
  std::mutex mutex_;
  std::unordered_map<const BackupFiles::File*, std::shared_ptr<State>> states_;
  std::mutex sync_mutex_;
  // The truncations and removals that were left for a later sync.
  std::atomic<std::uint64_t> loss_count_ = 0;
  std::atomic<std::uint64_t> synced_loss_count_ = 0;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace barge::mount

#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <stop_token>
#include <vector>

#include "base/file.h"
#include "walstream/segments/spool_reader.h"

namespace barge::walstream {

// Creates, closes and recycles the segment files of a spool. Each change is durable on return.
// Thread-safe, for different files.
class SpoolDirectory {
 public:
  SpoolDirectory(std::filesystem::path path, SegmentSize size);

  std::string path_of(const SpoolFile& file) const { return path_ / file.name(size_); }
  // Throws if the path no longer leads to this directory.
  void check_in_place() const;
  // The files that are not closed, in order.
  std::vector<SegmentId> list_open() const;
  // Whether the disk has room for only a few more segments.
  bool is_nearly_full() const;

  // Opens the segment's file with all of its blocks allocated, so that a flush has only data to
  // write. An existing file keeps its content. Returns no descriptor if `stop` was requested.
  base::Descriptor prepare(SegmentId id, const std::stop_token& stop);
  // Makes the previous process's writes durable, and makes later reads come from the disk. After a
  // failed sync, the page cache can hold data that the disk does not have.
  void settle() const;
  // Writes good bytes over those that the disk has damaged.
  void repair(const SpoolFile& file, std::uint64_t offset, base::Bytes bytes) const;
  // Truncates the file to its valid WAL, and marks it as closed.
  void close(SegmentId id, std::uint64_t valid_bytes) const;
  // Marks a full segment as stored. The mark need not be durable, and failing to create it is
  // harmless.
  void mark_stored(SegmentId id) const;
  // Releases a file whose WAL is in the repository. The file may be recycled for a later segment.
  void release(const SpoolFile& file);
  // Removes the files kept for recycling, to make room on a full disk.
  void drop_spares();
  // Call this for an encrypted repository. A spare file would keep old WAL unencrypted, even after
  // it is reused.
  void stop_recycling();
  void remove(const SpoolFile& file) const;
  // Renames the file to a name that nothing reads. Returns the new path.
  std::string set_aside(SegmentId id) const;

 private:
  std::set<SegmentId> list(std::string_view suffix) const;
  std::uint64_t most_spares() const;
  std::optional<std::string> take_spare(Lsn before);
  bool fill(int file, const std::string& path, const std::stop_token& stop) const;
  void break_hard_link(const std::string& path) const;
  void rename(const std::string& from, const std::string& to) const;
  void sync() const;

  std::filesystem::path path_;
  SegmentSize size_;
  base::Descriptor directory_;
  base::FileIdentity identity_;
  std::mutex mutex_;
  // The files kept for recycling, named by the segments that they held last.
  std::set<SegmentId> spares_;
  bool recycles_ = true;
};

}  // namespace barge::walstream

#pragma once

// Creates single entries in their places. Threads may write different entries at once.

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "archive/tree/batch.h"
#include "archive/tree/destination.h"
#include "archive/tree/metadata_writer.h"

namespace barge::archive {

// Writes a symlink, a FIFO or a device.
void write_node(const Place& place, const Entry& entry, MetadataWriter& metadata);

// `target` must have been written.
void write_hard_link(const Place& place, const Entry& link, const Directory& target_directory,
                     const RelativePath& target);

// A file that is one piece. It is created under its name, and removed again unless it gets filled.
// The place and the piece must outlive it.
class WholeFile {
 public:
  WholeFile(const Place& place, const Piece& piece, MetadataWriter& metadata);
  WholeFile(const WholeFile&) = delete;
  ~WholeFile();

  void fill();

 private:
  const Place& place_;
  const Piece& piece_;
  MetadataWriter& metadata_;
  base::Descriptor file_;
  bool filled_ = false;
};

// A file that arrives in several pieces, which any threads write in any order. It has a temporary
// name until the last of them is written. Destroying it before that leaves no trace. A patch
// goes into the file that is there instead, and then leaves it partly changed.
class PartialFile {
 public:
  PartialFile(Place place, const Piece& first, MetadataWriter& metadata);
  PartialFile(const PartialFile&) = delete;
  ~PartialFile();

  // Call this for each piece, in order, before it is written.
  void expect(const Piece& piece);
  void write(const Piece& piece);

 private:
  void create();
  void complete();

  Place place_;
  std::shared_ptr<const Entry> entry_;
  bool is_patch_;
  MetadataWriter& metadata_;
  std::mutex creation_mutex_;
  base::Descriptor file_;
  std::string temporary_name_;
  std::uint64_t size_ = 0;
  bool ends_in_hole_ = false;
  // Counts the last piece from the start, so it cannot reach zero early.
  std::atomic<std::uint64_t> unwritten_pieces_ = 1;
};

}  // namespace barge::archive

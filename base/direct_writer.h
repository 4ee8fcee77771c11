#pragma once

#include <libaio.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <string>

#include "base/bytes.h"
#include "base/file.h"

namespace barge::base {

// Appends to a new file past the page cache. That takes a quarter of the processor time, which
// matters because one thread must do all of it. Whatever the disk cannot take at once goes through
// the cache, so a disk with a long delay is no slower than otherwise. One thread at a time.
class DirectWriter {
 public:
  // `file` has `size` bytes, a multiple of `direct_alignment`, and must outlive the writer. Returns
  // null unless the file system is known to do such writes in the background.
  static std::unique_ptr<DirectWriter> open(int file, std::uint64_t size, std::string description);

  DirectWriter(int file, Descriptor direct, io_context_t context, std::uint64_t size,
               std::string description);
  DirectWriter(const DirectWriter&) = delete;
  ~DirectWriter();

  void write(Bytes bytes);
  // On return, the file has all bytes and no more. They are not durable yet.
  void finish();

 private:
  struct Chunk {
    Buffer storage;
    MutableBytes space;
    std::uint64_t offset = 0;
    iocb request{};
    bool is_in_flight = false;
  };

  Chunk& find_free_chunk();
  bool submit(Chunk& chunk);
  // Collects writes that have ended, and waits until there are at least `least`.
  void collect(long least);
  void write_through_cache(Bytes bytes, std::uint64_t offset) const;

  int file_;
  Descriptor direct_;
  io_context_t context_;
  std::string description_;
  std::size_t most_chunks_;
  std::deque<Chunk> chunks_;
  Chunk* filling_ = nullptr;
  std::size_t filled_bytes_ = 0;
  long in_flight_ = 0;
  // Where the chunk that is being filled goes, and how long the file is for now.
  std::uint64_t offset_;
  std::uint64_t file_bytes_;
};

}  // namespace barge::base

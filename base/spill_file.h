#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/file.h"
#include "base/stream.h"

namespace barge::base {

// Holds bytes that are read back later. The bytes stay in memory up to
// `memory_bytes`, and then move to an unnamed file in $TMPDIR or /var/tmp. One thread at a time.
class SpillBuffer {
 public:
  explicit SpillBuffer(std::size_t memory_bytes = mebibyte) : memory_bytes_(memory_bytes) {}

  void append(Bytes bytes);
  std::uint64_t size() const { return spilled_bytes_ + pending_.size(); }
  // Returns fewer bytes than requested only at the end.
  std::size_t read_at(MutableBytes bytes, std::uint64_t offset) const;
  // Replaces bytes that have been appended.
  void overwrite(Bytes bytes, std::uint64_t offset);
  // Visits all bytes in order, in slices of at most `slice_bytes`.
  void for_each_slice(std::size_t slice_bytes,
                      const std::function<void(Bytes slice, std::uint64_t offset)>& visit) const;

 private:
  void spill(Bytes bytes);

  std::size_t memory_bytes_;
  Buffer pending_;
  std::string path_;
  Descriptor file_;
  std::uint64_t spilled_bytes_ = 0;
};

// Holds records in a SpillBuffer.
class SpillFile {
 public:
  explicit SpillFile(std::size_t memory_bytes = mebibyte) : bytes_(memory_bytes) {}

  void append(Bytes record);
  // Returns the offset at which the next record will start.
  std::uint64_t size() const { return bytes_.size(); }

  // Reads the records between two offsets that `size` returned. A reader must not outlive the file.
  class Reader : private Input {
   public:
    Reader(const SpillFile& file, Extent range, std::size_t buffer_bytes = 64 * kibibyte);
    Reader(const Reader&) = delete;
    // The view is valid until the next call.
    std::optional<Bytes> next();

   private:
    std::string description() const override { return "a temporary file"; }
    std::size_t read_some(MutableBytes bytes) override;

    const SpillFile& file_;
    Extent unread_;
    BufferedInput input_;
    Buffer record_;
  };

 private:
  SpillBuffer bytes_;
};

}  // namespace barge::base

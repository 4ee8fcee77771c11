#pragma once

// The page codec sorts bytes into streams, and compresses each stream by itself.

#include <array>
#include <vector>

#include "base/binary.h"
#include "base/bytes.h"

namespace barge::postgres {

// These numbers give the order in which the streams are stored.
enum class Stream : std::uint8_t {
  // Page headers, and the description of everything else.
  layout,
  // Columns of bytes, from the most to the least predictable.
  sparse,
  narrow,
  wide,
  noise,
  // All bytes that are in no column, in their original order.
  rest,
};
inline constexpr std::size_t stream_count = 6;

class StreamWriter {
 public:
  base::Buffer& operator[](Stream stream) { return streams_[static_cast<std::size_t>(stream)]; }
  void clear();
  void compress_into(base::Buffer& stored) const;

 private:
  std::array<base::Buffer, stream_count> streams_;
};

class StreamReader {
 public:
  // Throws `damaged` if a stream is invalid or has more than `most_bytes`. `stored` must outlive
  // the reader.
  StreamReader(base::Bytes stored, std::size_t most_bytes);

  base::FieldReader& operator[](Stream stream) { return unread_[static_cast<std::size_t>(stream)]; }

 private:
  std::array<base::Buffer, stream_count> streams_;
  std::vector<base::FieldReader> unread_;
};

}  // namespace barge::postgres

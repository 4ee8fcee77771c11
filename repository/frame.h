#pragma once

// A repository's objects are made of frames, as docs/formats/repository-format.md specifies.

#include <cstdint>

#include "base/bytes.h"

namespace barge::repository {

inline constexpr std::size_t frame_header_bytes = 20;
inline constexpr std::size_t largest_frame_content_bytes = 64 * base::mebibyte;

// A frame of a pack has at most this much, so that reading one page costs little.
inline constexpr std::size_t usual_frame_content_bytes = 256 * base::kibibyte;

// These numbers are stored in objects.
enum class Codec : std::uint8_t { none = 0, zstd = 1, pages = 2 };

// Compressed content that has not been appended to an object yet.
struct Frame {
  Codec codec = Codec::none;
  std::uint32_t content_bytes = 0;
  base::Buffer payload;

  // Any thread may call this. Content that does not shrink is kept uncompressed.
  static Frame of(base::Bytes content);
  // Like `of`, but uses the page codec if the content holds PostgreSQL's pages. Format 1 lacks that
  // codec.
  static Frame of_pages(base::Bytes content);
};

// Any thread may call this. Throws `damaged`.
base::Buffer decode_payload(Codec codec, base::Bytes payload, std::size_t content_bytes);

}  // namespace barge::repository

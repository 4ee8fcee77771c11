#pragma once

// The parts of a heap or index page, as PostgreSQL's bufpage.h lays them out. The codec reads every
// number as little-endian, so its format is the same on all processors.

#include <optional>

#include "base/bytes.h"

namespace barge::postgres {

inline constexpr std::size_t codec_page_bytes = 8192;
inline constexpr std::size_t page_header_bytes = 24;
inline constexpr std::size_t line_pointer_bytes = 4;
// A tuple starts at a multiple of this, and is padded to one.
inline constexpr std::size_t tuple_alignment = 8;

inline std::size_t little_u16(const std::byte* bytes) {
  return std::to_integer<std::size_t>(bytes[0]) | std::to_integer<std::size_t>(bytes[1]) << 8;
}

struct LinePointer {
  std::size_t offset = 0;
  std::size_t flags = 0;
  std::size_t length = 0;

  static LinePointer at(const std::byte* bytes) {
    const auto word = little_u16(bytes) | little_u16(bytes + 2) << 16;
    return {word & 0x7FFF, word >> 15 & 3, word >> 17};
  }
  void store(std::byte* bytes) const {
    const auto word = offset | flags << 15 | length << 17;
    for (std::size_t i = 0; i < line_pointer_bytes; ++i)
      bytes[i] = static_cast<std::byte>(word >> (8 * i));
  }
  // The tuple with its padding. A pointer without a length has no tuple.
  std::size_t padded_length() const { return base::round_up(length, tuple_alignment); }
};

// The line pointers end at `lower`. The tuples lie from `upper` to `special`.
struct PageBounds {
  std::size_t lower = 0;
  std::size_t upper = 0;
  std::size_t special = 0;

  // Returns nothing unless the bounds are in order and aligned, and there is a tuple.
  static std::optional<PageBounds> of(const std::byte* header) {
    const PageBounds page{little_u16(header + 12), little_u16(header + 14),
                          little_u16(header + 16)};
    const bool is_valid = page.lower > page_header_bytes && page.lower <= page.upper &&
                          page.upper < page.special && page.special <= codec_page_bytes &&
                          page.lower % line_pointer_bytes == 0 &&
                          (page.upper | page.special) % tuple_alignment == 0;
    return is_valid ? std::optional(page) : std::nullopt;
  }
  std::size_t pointer_count() const { return (lower - page_header_bytes) / line_pointer_bytes; }
  std::size_t free_bytes() const { return upper - lower; }
};

// What became of the free space between `lower` and `upper`. These numbers are stored.
enum class FreeSpace : std::uint8_t {
  zeros = 0,
  // It holds other bytes, such as those of removed tuples.
  kept = 1,
  // It was cut out, as in most page images in WAL.
  absent = 2,
};

// A row of the codec's matrix has a line pointer, and then the first bytes of its tuple. The
// pointer's offset is the hardest part to compress, so a row has zero in its place if the tuple
// ends where the previous tuple starts.
inline constexpr std::size_t row_pointer_bytes = 4;

}  // namespace barge::postgres

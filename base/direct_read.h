#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"

namespace barge::base {

// What the offset, the address and the length of a direct read are multiples of.
inline constexpr std::size_t direct_alignment = 4096;
inline constexpr std::size_t most_direct_reads = 128;

struct DirectRead {
  // Opened with O_DIRECT.
  int file;
  std::uint64_t offset;
  MutableBytes space;
  // Set if the read succeeded. If not, an ordinary read will succeed or tell why.
  std::optional<std::size_t> count;
};

// Reads past the page cache, and waits for all. Handed to the kernel in one call, the reads of
// files that lie side by side on the disk merge into few requests.
void read_directly(std::span<DirectRead> reads);

}  // namespace barge::base

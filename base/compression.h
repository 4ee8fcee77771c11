#pragma once

// These functions work on single zstd frames. Any thread may call them, because each thread has its
// own zstd context.

#include "base/bytes.h"

namespace barge::base {

inline constexpr int lowest_compression_level = -7;
inline constexpr int highest_compression_level = 19;

// `none` is for a caller that checks the content itself.
enum class ContentChecksum : bool { none, included };

// Appends a frame that states its size.
void compress(Bytes content, int level, Buffer& frame,
              ContentChecksum checksum = ContentChecksum::included);

// Throws `damaged` unless `frame` is intact and holds exactly `content_bytes`.
Buffer decompress(Bytes frame, std::size_t content_bytes);

}  // namespace barge::base

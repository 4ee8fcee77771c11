#pragma once

// Compresses bytes that hold heap and index pages, or WAL with images of such pages. It is exact
// for any input. docs/formats/page-codec.md specifies it. Any thread may call these functions.

#include "postgres/codec/columns.h"

namespace barge::postgres {

inline constexpr std::size_t largest_codec_content_bytes = base::mebibyte;

// Appends the compressed content to `stored`. Returns false, and appends nothing, if the content is
// too large or has no page that can be taken apart.
bool compress_pages(base::Bytes content, base::Buffer& stored,
                    VectorWidth width = widest_vectors());

// Throws `damaged` unless the result matches the checksum of the original content.
base::Buffer decompress_pages(base::Bytes stored, std::size_t content_bytes,
                              VectorWidth width = widest_vectors());

}  // namespace barge::postgres

#include "repository/frame.h"

#include <cassert>

#include "base/compression.h"
#include "base/error.h"
#include "postgres/codec/page_codec.h"

namespace barge::repository {

Frame Frame::of(base::Bytes content) {
  assert(content.size() <= largest_frame_content_bytes);
  Frame frame{Codec::zstd, static_cast<std::uint32_t>(content.size()), {}};
  base::compress(content, 1, frame.payload);
  if (frame.payload.size() >= content.size()) {
    frame.codec = Codec::none;
    frame.payload.truncate(0);
    frame.payload.append(content);
  }
  return frame;
}

Frame Frame::of_pages(base::Bytes content) {
  Frame frame{Codec::pages, static_cast<std::uint32_t>(content.size()), {}};
  if (postgres::compress_pages(content, frame.payload) && frame.payload.size() < content.size())
    return frame;
  return of(content);
}

base::Buffer decode_payload(Codec codec, base::Bytes payload, std::size_t content_bytes) {
  if (codec == Codec::zstd) return base::decompress(payload, content_bytes);
  if (codec == Codec::pages) return postgres::decompress_pages(payload, content_bytes);
  if (payload.size() != content_bytes) base::throw_damaged("a frame has the wrong size");
  base::Buffer content;
  content.append(payload);
  return content;
}

}  // namespace barge::repository

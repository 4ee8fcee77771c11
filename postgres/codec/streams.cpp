#include "postgres/codec/streams.h"

#include "base/compression.h"

namespace barge::postgres {

void StreamWriter::clear() {
  for (auto& stream : streams_) stream.truncate(0);
}

void StreamWriter::compress_into(base::Buffer& stored) const {
  thread_local base::Buffer compressed;
  for (std::size_t i = 0; i < stream_count; ++i) {
    auto bytes = streams_[i].bytes();
    base::put(stored, static_cast<std::uint32_t>(bytes.size()));
    if (static_cast<Stream>(i) != Stream::noise && !bytes.empty()) {
      compressed.truncate(0);
      base::compress(bytes, 1, compressed, base::ContentChecksum::none);
      if (compressed.size() < bytes.size()) bytes = compressed.bytes();
    }
    base::put_string(stored, base::as_text(bytes));
  }
}

StreamReader::StreamReader(base::Bytes stored, std::size_t most_bytes) {
  base::FieldReader fields(stored);
  unread_.reserve(stream_count);
  for (auto& stream : streams_) {
    const auto size = fields.get<std::uint32_t>();
    const auto bytes = base::as_bytes(fields.get_string());
    if (size > most_bytes) base::throw_damaged("a frame of pages has a stream that is too long");
    if (bytes.size() != size) stream = base::decompress(bytes, size);
    unread_.emplace_back(bytes.size() == size ? bytes : stream.bytes());
  }
}

}  // namespace barge::postgres

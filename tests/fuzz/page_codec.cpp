#include "postgres/codec/page_codec.h"

#include "tests/fuzz/targets.h"

namespace barge::fuzz {

using postgres::VectorWidth;

void encode_pages(std::string_view input) {
  base::Buffer stored;
  base::Buffer narrow;
  if (!tally("pages", postgres::compress_pages(base::as_bytes(input), stored))) return;
  postgres::compress_pages(base::as_bytes(input), narrow, VectorWidth::bytes_16);
  require(base::as_text(stored.bytes()) == base::as_text(narrow.bytes()),
          "every processor stores the same bytes");
  for (const auto width : {VectorWidth::bytes_16, postgres::widest_vectors()}) {
    base::Buffer content;
    accepts([&] { content = postgres::decompress_pages(stored.bytes(), input.size(), width); });
    require(base::as_text(content.bytes()) == input, "the codec is exact");
  }
}

// The input is the size of the content as a u32, and then a payload. The seeds have their streams
// uncompressed.
void decode_pages(std::string_view input) {
  base::FieldReader fields(base::as_bytes(input));
  const auto size = fields.get<std::uint32_t>();
  for (const auto width : {VectorWidth::bytes_16, postgres::widest_vectors()}) {
    accepts("pages", [&] {
      require(postgres::decompress_pages(fields.rest(), size, width).size() == size,
              "the content has the stated size");
    });
  }
}

}  // namespace barge::fuzz

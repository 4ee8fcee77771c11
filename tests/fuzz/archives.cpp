#include "tests/support/archives.h"
#include "archive/format/fa1.h"
#include "archive/format/formats.h"
#include "archive/format/frames.h"
#include "base/checksum.h"
#include "base/compression.h"
#include "tests/fuzz/targets.h"

namespace barge::fuzz {
namespace {

void decode(std::string_view name, std::string_view bytes,
            const std::vector<std::string>& paths = {}) {
  testing::StringInput input(bytes, !paths.empty() || bytes.size() % 2 == 1);
  base::BufferedInput buffered(input, input.shared() != nullptr ? 512 : 64 * base::kibibyte);
  accepts(name, [&] { drain(*archive::make_decoder(buffered, archive::Selection(paths))); });
}

// A part is a record's kind and body. A frame's is followed by its content, uncompressed.
void append_sealed(base::Buffer& sealed, std::string_view part) {
  base::FieldReader fields(base::as_bytes(part));
  const auto kind = static_cast<archive::RecordKind>(fields.get<std::uint8_t>());
  if (kind != archive::RecordKind::frame) return append_record(sealed, kind, fields.rest());
  archive::FrameHeader header;
  header.number = fields.get<std::uint8_t>();
  header.continued_bytes = fields.get<std::uint32_t>();
  header.continued_offset = fields.get<std::uint64_t>();
  header.last = fields.get<std::uint8_t>() != 0;
  base::Buffer frame;
  base::compress(fields.rest(), 1, frame);
  header.compressed_bytes = static_cast<std::uint32_t>(frame.size());
  header.tar_bytes = static_cast<std::uint32_t>(fields.rest().size());
  header.checksum = base::xxh3(frame.bytes());
  header.append_to(sealed);
  sealed.append(frame.bytes());
}

}  // namespace

void archive(std::string_view input) {
  decode("raw", input);
  base::Buffer sealed;
  archive::append_opening(sealed);
  for (const auto part : parts_of(input)) accepts([&] { append_sealed(sealed, part); });
  decode("sealed", base::as_text(sealed.bytes()));
  decode("selected", base::as_text(sealed.bytes()), {"tree/file"});
}

// Each part is a run of blocks.
void fa1(std::string_view input) {
  base::Buffer sealed;
  sealed.append(archive::fa1::signature);
  for (const auto part : parts_of(input)) {
    sealed.append(part);
    base::put(sealed, std::uint16_t{0});
    base::put(sealed, static_cast<std::uint8_t>(archive::fa1::BlockType::checksum));
    base::put<std::uint64_t, std::endian::big>(sealed, base::crc64(sealed.bytes()));
  }
  decode("sealed", base::as_text(sealed.bytes()));
}

}  // namespace barge::fuzz

#include "archive/format/frames.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/checksum.h"
#include "base/error.h"

namespace barge::archive {
namespace {

constexpr std::uint32_t skippable_magic = 0x184D2A5B;
constexpr std::size_t largest_record_bytes = base::mebibyte;
constexpr std::uint32_t format_version = 1;
constexpr std::string_view header_tag = "barge";
// GNU tar does not recognise a file that opens with a skippable frame.
constexpr std::string_view empty_frame{"\x28\xB5\x2F\xFD\x20\x00\x01\x00\x00", 9};

}  // namespace

void check_frame_size(std::size_t bytes) {
  if (bytes <= largest_frame_bytes) return;
  base::throw_damaged(
      fmt::format("a frame of {} bytes is past the limit of {}", bytes, largest_frame_bytes));
}

bool has_tar_zst_signature(base::Bytes start) {
  const auto text = base::as_text(start);
  return text.size() >= signature_bytes && text.starts_with(empty_frame) &&
         base::FieldReader(start.subspan(9)).get<std::uint32_t>() == skippable_magic &&
         text.substr(18, header_tag.size()) == header_tag;
}

void append_opening(base::Buffer& archive) {
  base::Buffer body;
  body.append(header_tag);
  base::put(body, format_version);
  base::put<std::uint32_t>(body, 0);  // The features that a reader must support.
  archive.append(empty_frame);
  append_record(archive, RecordKind::header, body.bytes());
}

void read_opening(base::BufferedInput& input) {
  base::Buffer skipped;
  input.read_into(skipped, empty_frame.size());
  const SkippableRecord record(input);
  auto body = record.body(RecordKind::header);
  body.take(header_tag.size());
  const auto version = body.get<std::uint32_t>();
  const auto features = body.get<std::uint32_t>();
  if (version != format_version || features != 0) {
    base::throw_failure(
        fmt::format("{} has format version {} with features {:#x}, which this barge does not know",
                    input.description(), version, features),
        "use a later barge, or unpack it with tar");
  }
}

void append_record(base::Buffer& archive, RecordKind kind, base::Bytes body) {
  const auto start = archive.size();
  base::put(archive, skippable_magic);
  base::put(archive, static_cast<std::uint32_t>(1 + body.size() + sizeof(std::uint64_t)));
  base::put(archive, static_cast<std::uint8_t>(kind));
  archive.append(body);
  base::put(archive, base::xxh3(archive.bytes().subspan(start)));
}

void skip_to_frame_record(base::BufferedInput& input) {
  base::Buffer sample;
  FrameHeader().append_to(sample);
  // The magic number, the length and the kind.
  const auto start = base::as_text(sample.bytes().first(9));
  while (true) {
    const auto text = base::as_text(input.peek(start.size()));
    if (text.size() < start.size()) return input.skip(text.size());
    const auto found = text.find(start);
    if (found != text.npos) return input.skip(found);
    input.skip(text.size() - start.size() + 1);
  }
}

SkippableRecord::SkippableRecord(base::BufferedInput& input) {
  base::FieldReader start(input.read_into(storage_, 8));
  if (start.get<std::uint32_t>() != skippable_magic) base::throw_damaged("a record is missing");
  const std::size_t length = start.get<std::uint32_t>();
  if (length > largest_record_bytes) {
    base::throw_damaged(
        fmt::format("a record of {} bytes is past the limit of {}", length, largest_record_bytes));
  }
  base::FieldReader payload(input.read_into(storage_, length));
  kind_ = static_cast<RecordKind>(payload.get<std::uint8_t>());
  body_ = payload.take(payload.rest().size() - sizeof(std::uint64_t));
  if (payload.get<std::uint64_t>() != base::xxh3(storage_.bytes().first(length))) {
    base::throw_damaged("a record does not match its checksum");
  }
}

base::FieldReader SkippableRecord::body(RecordKind expected) const {
  if (kind_ != expected) base::throw_damaged("a record is out of place");
  return base::FieldReader(body_);
}

void FrameHeader::append_to(base::Buffer& archive) const {
  base::Buffer body(64);
  base::put(body, number);
  for (const auto size : {compressed_bytes, tar_bytes, continued_bytes}) base::put(body, size);
  base::put(body, continued_offset);
  base::put(body, checksum);
  base::put<std::uint8_t>(body, last ? 1 : 0);
  append_record(archive, RecordKind::frame, body.bytes());
}

FrameHeader FrameHeader::from(const SkippableRecord& record) {
  auto body = record.body(RecordKind::frame);
  const FrameHeader header{body.get<std::uint64_t>(),    body.get<std::uint32_t>(),
                           body.get<std::uint32_t>(),    body.get<std::uint32_t>(),
                           body.get<std::uint64_t>(),    body.get<std::uint64_t>(),
                           body.get<std::uint8_t>() != 0};
  check_frame_size(std::max(header.compressed_bytes, header.tar_bytes));
  return header;
}

void IndexEntry::append_to(base::Buffer& body) const {
  base::put(body, offset);
  base::put_string(body, lowest.text());
  base::put_string(body, highest.text());
}

IndexEntry IndexEntry::from(base::FieldReader& body) {
  return {body.get<std::uint64_t>(), RelativePath::parse(body.get_string()),
          RelativePath::parse(body.get_string())};
}

IndexEntry IndexEntry::of(const Batch& batch, std::uint64_t offset) {
  const auto [lowest, highest] = std::ranges::minmax_element(
      batch.pieces, {}, [](const Piece& piece) -> const auto& { return piece.entry->path; });
  return {offset, lowest->entry->path, highest->entry->path};
}

std::uint64_t IndexEntry::digest(std::uint64_t previous) const {
  base::Buffer bytes(256);
  append_to(bytes);
  return base::xxh3(bytes.bytes(), previous);
}

void EndMark::count(const FrameHeader& frame, const Batch& batch) {
  ++frames;
  for (const auto& piece : batch.pieces) {
    entries += piece.first ? 1 : 0;
    content_bytes += piece.data.size();
  }
  base::Buffer checksum;
  base::put(checksum, frame.checksum);
  digest = base::xxh3(checksum.bytes(), digest);
}

void EndMark::append_to(base::Buffer& archive) const {
  base::Buffer body;
  for (const auto field : {index_offset, frames, entries, content_bytes, digest}) {
    base::put(body, field);
  }
  append_record(archive, RecordKind::end, body.bytes());
}

EndMark EndMark::from(const SkippableRecord& record) {
  auto body = record.body(RecordKind::end);
  const auto next = [&] { return body.get<std::uint64_t>(); };
  return {next(), next(), next(), next(), next()};
}

}  // namespace barge::archive

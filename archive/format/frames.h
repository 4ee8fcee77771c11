#pragma once

// barge's additions to a .tar.zst, each a record in a zstd skippable frame.
// docs/formats/archive-format.md specifies them.

#include <cstdint>
#include <string_view>

#include "archive/tree/batch.h"
#include "base/binary.h"
#include "base/bytes.h"
#include "base/stream.h"

namespace barge::archive {

// The limit for a data frame, both compressed and uncompressed.
inline constexpr std::size_t largest_frame_bytes = 64 * base::mebibyte;
// Throws `damaged` if `bytes` exceeds `largest_frame_bytes`.
void check_frame_size(std::size_t bytes);
// A record of the index is closed once it has this many bytes.
inline constexpr std::size_t index_record_bytes = 64 * base::kibibyte;

enum class RecordKind : std::uint8_t { header = 'H', frame = 'F', index = 'I', end = 'E' };

// Whether the input is in barge's own format. The test needs the input's first `signature_bytes`.
inline constexpr std::size_t signature_bytes = 23;
bool has_tar_zst_signature(base::Bytes start);

// Appends the empty zstd frame and the header record.
void append_opening(base::Buffer& archive);
// Throws if the archive needs a later release.
void read_opening(base::BufferedInput& input);

void append_record(base::Buffer& archive, RecordKind kind, base::Bytes body);

// Skips to where a frame's record seems to start, or to the end. The record may still be damaged.
void skip_to_frame_record(base::BufferedInput& input);

// Reads the next record, and throws `damaged` unless its checksum is valid.
class SkippableRecord {
 public:
  explicit SkippableRecord(base::BufferedInput& input);

  RecordKind kind() const { return kind_; }
  // Throws `damaged` if the record is of another kind.
  base::FieldReader body(RecordKind expected) const;

 private:
  base::Buffer storage_;
  RecordKind kind_{};
  base::Bytes body_;
};

// This record precedes each data frame.
struct FrameHeader {
  static constexpr std::size_t record_bytes = 54;

  std::uint64_t number = 0;
  std::uint32_t compressed_bytes = 0;
  std::uint32_t tar_bytes = 0;
  // How many bytes at the start of the frame continue a file from an earlier frame, and their
  // offset in the file.
  std::uint32_t continued_bytes = 0;
  std::uint64_t continued_offset = 0;
  // XXH3 of the compressed frame.
  std::uint64_t checksum = 0;
  // This frame holds the end of the tar stream, and nothing else.
  bool last = false;

  void append_to(base::Buffer& archive) const;
  // Throws if a size exceeds the limit.
  static FrameHeader from(const SkippableRecord& record);
};

// The index's entry for one data frame.
struct IndexEntry {
  // The offset of the frame's header record.
  std::uint64_t offset = 0;
  RelativePath lowest;
  RelativePath highest;

  void append_to(base::Buffer& body) const;
  static IndexEntry from(base::FieldReader& body);
  // `batch` holds the frame's pieces, and is not empty.
  static IndexEntry of(const Batch& batch, std::uint64_t offset);
  // Chains this entry into a digest of the index.
  std::uint64_t digest(std::uint64_t previous) const;
};

struct EndMark {
  static constexpr std::size_t record_bytes = 57;

  std::uint64_t index_offset = 0;
  // These totals leave out the frame that ends the tar stream.
  std::uint64_t frames = 0;
  std::uint64_t entries = 0;
  std::uint64_t content_bytes = 0;
  // A chained hash of the frames' checksums.
  std::uint64_t digest = 0;

  void count(const FrameHeader& frame, const Batch& batch);
  void append_to(base::Buffer& archive) const;
  static EndMark from(const SkippableRecord& record);
  bool operator==(const EndMark&) const = default;
};

}  // namespace barge::archive

#pragma once

#include <optional>
#include <vector>

#include "base/time.h"
#include "postgres/wal/wal_scanner.h"

namespace barge::walstream {

using postgres::Lsn;
using postgres::SegmentId;
using postgres::SegmentSize;
using postgres::Timeline;

struct CommitTimes {
  base::Time earliest;
  base::Time latest;

  bool operator==(const CommitTimes&) const = default;
};

// What a scan has found in one segment.
struct SegmentSummary {
  bool is_complete = false;
  // The whole size of a complete segment, and otherwise the length up to the end of the last whole
  // record.
  std::uint64_t valid_bytes = 0;
  // Covers the commit records that start in the segment, so it depends on no other segment.
  std::optional<CommitTimes> commits;
  // The end of the last record that ends in the segment and that an idle server would not write.
  std::optional<Lsn> significant_end;
  std::vector<postgres::Promotion> promotions;
  // Where the server has started with wal_level = minimal.
  std::vector<Lsn> minimal_wal_starts;
  // Set only for a complete segment.
  std::optional<postgres::SegmentTail> tail;
};

SegmentSummary summarise(postgres::WalScanner& scanner, Lsn start, base::Bytes bytes);

// Summarises a segment without knowledge of the previous segment.
inline SegmentSummary summarise(Lsn start, base::Bytes bytes) {
  postgres::WalScanner scanner;
  return summarise(scanner, start, bytes);
}

// Truncates the content of a segment file to its valid WAL, as the archive would store it.
void keep_valid_wal(Lsn start, base::Buffer& bytes);

// `bytes` is the segment `id` or its first part. Throws `damaged` unless all of `bytes` is valid
// WAL, because a server would treat an invalid record as the end of the WAL.
void check_segment(SegmentId id, base::Bytes bytes, SegmentSize size);
// Also checks a record continued from the previous segment, if `scanner` has seen that segment.
void check_segment(postgres::WalScanner& scanner, SegmentId id, base::Bytes bytes,
                   SegmentSize size);

// Zeroes the bytes after a WAL switch in the segment that `scanner` has just scanned. The server
// has zeros there, but a crash may have left the old bytes of a recycled file.
void clear_after_switch(const postgres::WalScanner& scanner, Lsn start, base::MutableBytes bytes);

}  // namespace barge::walstream

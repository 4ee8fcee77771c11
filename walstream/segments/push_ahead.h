#pragma once

#include <filesystem>

#include "postgres/wal/wal_scanner.h"
#include "walstream/segments/end_record.h"
#include "walstream/segments/wal_archive.h"

// PostgreSQL's archiver runs its command for one segment at a time. If it has fallen behind, one
// run also stores the segments that are ready after its own, and their runs only confirm that.
namespace barge::walstream {

// A segment in a server's pg_wal, with the scanner that has just read it.
struct WalDirectory {
  std::filesystem::path path;
  postgres::WalScanner& scanner;

  // Whether the server waits for this segment to be archived.
  bool is_ready(const std::string& name) const;
};

// Stores a whole segment and its end record, and as many of the next ready segments as can be sent
// with it. Any problem with those is left for their own runs to report.
Stored push_with_ready_segments(const WalArchive& archive, const EndRecord& end, base::Bytes bytes,
                                const SegmentSummary& summary, const WalDirectory& directory);

}  // namespace barge::walstream

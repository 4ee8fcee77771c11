#include "walstream/segments/push_ahead.h"

#include <fcntl.h>

#include <deque>

#include "base/file.h"
#include "base/small_file.h"
#include "postgres/wal/wal_page.h"
#include "walstream/segments/segment_uploads.h"

namespace barge::walstream {
namespace {

struct PushedAhead {
  base::Buffer bytes;
  EndRecord end;
  std::shared_future<Stored> stored;
};

// The scanner proves that the segment continues the one before.
std::optional<std::pair<base::Buffer, SegmentSummary>> read_ready_segment(
    const WalArchive& archive, SegmentId id, const WalDirectory& directory) try {
  const auto size = archive.segment_size();
  if (!directory.is_ready(size.name_of(id))) return std::nullopt;
  auto bytes = base::read_start_of_file(directory.path / size.name_of(id), size.bytes() + 1);
  const auto header = postgres::read_segment_header(bytes.bytes());
  if (bytes.size() != size.bytes() || !header || header->start != id.start ||
      header->system_identifier != archive.generation().subject.system_identifier)
    return std::nullopt;
  auto summary = summarise(directory.scanner, id.start, bytes.bytes());
  if (!summary.is_complete) return std::nullopt;
  clear_after_switch(directory.scanner, id.start, bytes.mutable_bytes());
  return std::pair(std::move(bytes), std::move(summary));
} catch (const base::Error&) {
  return std::nullopt;
}

}  // namespace

bool WalDirectory::is_ready(const std::string& name) const {
  return base::identity_at(AT_FDCWD, path / "archive_status" / (name + ".ready")).has_value();
}

Stored push_with_ready_segments(const WalArchive& archive, const EndRecord& end, base::Bytes bytes,
                                const SegmentSummary& summary, const WalDirectory& directory) {
  const auto size = archive.segment_size();
  std::deque<PushedAhead> ahead;
  SegmentUploads uploads(size);
  const auto own =
      uploads.add(archive, end.segment, bytes, summary, OnContradiction::store_nothing);
  // WAL that overlaps a backup or a spool must pass the gate.
  for (auto id = size.after(end.segment);
       end.backups_end <= id.start && ahead.size() + 1 < uploads.width(); id = size.after(id)) {
    auto ready = read_ready_segment(archive, id, directory);
    if (!ready) break;
    auto& added = ahead.emplace_back(PushedAhead{std::move(ready->first), end});
    added.end.segment = id;
    added.end.tail = ready->second.tail;
    added.stored = uploads.add(archive, id, added.bytes.bytes(), ready->second,
                               OnContradiction::store_nothing);
  }
  if (own.get() == Stored::contradiction) return Stored::contradiction;
  store_end_record(archive, end);
  try {
    // Each of these records stays until the run for the next segment.
    for (const auto& each : ahead) {
      if (each.stored.get() == Stored::contradiction) break;
      archive.repository().put_record(end_record_name(archive, each.end.segment),
                                      base::to_record(each.end));
    }
  } catch (const base::Error&) {
    return own.get();
  }
  return own.get();
}

}  // namespace barge::walstream

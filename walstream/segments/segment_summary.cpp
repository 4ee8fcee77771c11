#include "walstream/segments/segment_summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "postgres/wal/segment_tail.h"

namespace barge::walstream {

SegmentSummary summarise(postgres::WalScanner& scanner, Lsn start, base::Bytes bytes) {
  SegmentSummary summary;
  const auto add_commit = [&](const postgres::WalRecord& record) {
    const auto time = record.commit_time();
    if (!time || record.lsn < start) return;
    const auto so_far = summary.commits.value_or(CommitTimes{*time, *time});
    summary.commits = {std::min(so_far.earliest, *time), std::max(so_far.latest, *time)};
  };
  summary.is_complete = scanner.scan(start, bytes, [&](const postgres::WalRecord& record) {
    add_commit(record);
    if (record.is_significant()) summary.significant_end = record.end;
    if (const auto promotion = record.promotion()) summary.promotions.push_back(*promotion);
    if (record.begins_minimal_wal()) summary.minimal_wal_starts.push_back(record.lsn);
  });
  if (summary.is_complete) {
    if (const auto record = scanner.unfinished()) add_commit(*record);
    summary.valid_bytes = bytes.size();
    summary.tail = scanner.tail();
  } else {
    summary.valid_bytes = std::min(std::max(scanner.valid_end(), start) - start, bytes.size());
  }
  return summary;
}

void keep_valid_wal(Lsn start, base::Buffer& bytes) {
  postgres::WalScanner scanner;
  const auto summary = summarise(scanner, start, bytes.bytes());
  clear_after_switch(scanner, start, bytes.mutable_bytes());
  const auto header = postgres::read_segment_header(bytes.bytes());
  const bool is_whole = header && header->start == start && header->segment_bytes == bytes.size();
  if (!is_whole || !postgres::ends_a_switch(bytes.bytes())) bytes.truncate(summary.valid_bytes);
}

void check_segment(SegmentId id, base::Bytes bytes, SegmentSize size) {
  postgres::WalScanner scanner;
  check_segment(scanner, id, bytes, size);
}

void check_segment(postgres::WalScanner& scanner, SegmentId id, base::Bytes bytes,
                   SegmentSize size) {
  const auto valid_bytes = summarise(scanner, id.start, bytes).valid_bytes;
  if (valid_bytes == bytes.size() || postgres::ends_a_switch(bytes)) return;
  throw base::Error(base::ErrorKind::damaged,
                    fmt::format("the WAL segment {} is damaged: its valid records end at {}{}",
                                size.name_of(id), scanner.valid_end().text(),
                                scanner.valid_end() < id.start
                                    ? ", so the damage may also lie in the segment before"
                                    : ""),
                    "restore to a point before that, or from a backup after it");
}

void clear_after_switch(const postgres::WalScanner& scanner, Lsn start, base::MutableBytes bytes) {
  if (const auto end = scanner.switch_end(); end && *end - start < bytes.size())
    std::ranges::fill(bytes.subspan(*end - start), std::byte{});
}

}  // namespace barge::walstream

#include "backup/capture/buffered_wal.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/binary.h"
#include "base/compression.h"
#include "walstream/segments/position.h"

namespace barge::backup {

using postgres::Lsn;
using postgres::SegmentId;

std::vector<postgres::TimelineSpan> replayed_spans(const ClusterRecord& record) {
  const postgres::TimelineHistory history(record.stop_timeline, record.history);
  std::vector<postgres::TimelineSpan> spans;
  for (const auto& span : history.spans()) {
    const auto begin = std::max(span.begin, record.start);
    const auto end = std::min(span.end, record.stop);
    if (begin < end) spans.push_back({span.timeline, begin, end});
  }
  return spans;
}

void BufferedWal::append(postgres::Timeline timeline, Lsn start, base::Bytes wal) {
  while (!wal.empty()) {
    const SegmentId segment{timeline, size_.start_of(start)};
    if (segment != current_ || pending_.size() >= base::mebibyte) flush();
    current_ = segment;
    const auto count = std::min<std::uint64_t>(wal.size(), size_.end_of(segment) - start);
    pending_.append(wal.first(count));
    wal = wal.subspan(count);
    start = start + count;
  }
}

void BufferedWal::flush() {
  if (pending_.empty()) return;
  base::Buffer record;
  base::put(record, static_cast<std::uint32_t>(pending_.size()));
  base::compress(pending_.bytes(), 1, record);
  pending_.truncate(0);
  auto& extent = segments_.try_emplace(current_, base::Extent{file_.size(), 0}).first->second;
  file_.append(record.bytes());
  extent.length = file_.size() - extent.offset;
}

base::Buffer BufferedWal::read(SegmentId segment, std::uint64_t length) const {
  const auto found = segments_.find(segment);
  if (found == segments_.end()) return {};
  base::Buffer bytes(length);
  base::SpillFile::Reader reader(file_, found->second);
  while (const auto record = reader.next()) {
    base::FieldReader fields(*record);
    const auto content_bytes = fields.get<std::uint32_t>();
    const auto part = base::decompress(fields.rest(), content_bytes);
    bytes.append(part.bytes().first(std::min<std::uint64_t>(part.size(), length - bytes.size())));
  }
  return bytes;
}

void BufferedWal::scan(const ClusterRecord& record, Lsn from,
                       const postgres::WalScanner::Visitor& visit) {
  flush();
  const auto history = record.line();
  postgres::WalScanner scanner;
  for (auto start = size_.start_of(from); start < record.stop; start = start + size_.bytes()) {
    const SegmentId id{walstream::start_of_segment(start, history, size_).timeline, start};
    scanner.scan(start, read(id, std::min(size_.bytes(), record.stop - start)).bytes(), visit);
  }
}

postgres::BlockChanges BufferedWal::find_changes(const ClusterRecord& record) {
  postgres::BlockChanges changes;
  scan(record, record.start, [&](const postgres::WalRecord& each) {
    if (each.lsn >= record.start) changes.add(each);
  });
  changes.compact();
  return changes;
}

void BufferedWal::check(SegmentId segment, base::Bytes bytes) {
  if (scanner_.scan(segment.start, bytes)) return;
  if (bytes.size() < size_.bytes() && scanner_.valid_end() == segment.start + bytes.size()) return;
  base::throw_failure(fmt::format("the server's WAL is damaged after {}, in {}",
                                  scanner_.valid_end().text(), size_.name_of(segment)),
                      "check the disk that holds pg_wal, and take the backup again");
}

void BufferedWal::add_to(GeneratedFiles& files, const ClusterRecord& record) {
  flush();
  std::vector<std::string> finished;
  for (const auto& span : replayed_spans(record)) {
    const bool is_last = span.end == record.stop;
    if (is_last && !record.history.empty()) {
      finished.push_back(postgres::history_name(record.stop_timeline));
      files.add("pg_wal/" + finished.back(), record.history);
    }
    for (SegmentId id{span.timeline, size_.start_of(span.begin)}; id.start < span.end;
         id = size_.after(id)) {
      const auto length =
          std::min(size_.bytes(), (is_last ? record.end_of_own_wal() : span.end) - id.start);
      // Recovery reads the segment that contains a timeline switch from the newer timeline.
      const bool is_replayed = is_last || length == size_.bytes();
      const auto fill = [this, id, length, is_replayed](std::uint64_t offset,
                                                        base::MutableBytes space) {
        if (offset == 0) {
          loaded_ = read(id, length);
          if (loaded_.size() < length) {
            base::throw_failure("the server has not sent all of " + size_.name_of(id));
          }
          if (is_replayed) check(id, loaded_.bytes());
        }
        const auto rest = loaded_.bytes().subspan(std::min(offset, length));
        const auto end =
            std::copy_n(rest.begin(), std::min(rest.size(), space.size()), space.begin());
        std::fill(end, space.end(), std::byte{0});
        if (offset + space.size() == size_.bytes()) loaded_ = {};
      };
      files.add("pg_wal/" + size_.name_of(id), size_.bytes(), fill);
      if (!is_last || length == size_.bytes()) finished.push_back(size_.name_of(id));
    }
  }
  // A restored cluster must not archive again what its source has archived.
  for (const auto& name : finished) files.add("pg_wal/archive_status/" + name + ".done", "");
}

}  // namespace barge::backup

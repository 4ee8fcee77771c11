#include "backup/capture/stopped_wal.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>

#include "archive/tree/walker.h"
#include "base/error.h"
#include "base/small_file.h"
#include "postgres/timeline_history.h"
#include "postgres/wal_scanner.h"

namespace barge::backup {

void find_stopped_wal(const postgres::ControlFile& control, ClusterRecord& record) {
  const postgres::SegmentSize size(control.wal_segment_bytes);
  const auto directory = record.data_directory + "/pg_wal/";
  record.start = control.redo;
  record.stop_timeline = std::max(control.timeline, control.min_recovery_timeline);
  record.history =
      base::read_small_file(directory + postgres::history_name(record.stop_timeline)).value_or("");
  const postgres::TimelineHistory history(record.stop_timeline, record.history);
  record.start_timeline = history.at(record.start).timeline;

  postgres::WalScanner scanner;
  for (auto start = size.start_of(record.start);; start = start + size.bytes()) {
    const auto name = size.name_of({history.at(start + size.bytes() - 1).timeline, start});
    if (!scanner.scan(start,
                      base::read_if_there(AT_FDCWD, directory + name, {0, size.bytes()}).bytes()))
      break;
  }
  record.stop = scanner.valid_end();
  if (record.stop > control.checkpoint && record.stop >= control.min_recovery_point) return;
  throw base::Error(base::ErrorKind::failed,
                    fmt::format("the WAL in {} ends at {}, but the cluster needs it past {}",
                                base::quote(directory), record.stop.text(),
                                std::max(control.checkpoint, control.min_recovery_point).text()),
                    "see whether pg_wal is mounted. 'barge create' archives the files as they are");
}

bool WithoutSpareSegments::admits(const archive::Found& found) {
  if (found.type != DT_REG) return found.type == DT_DIR;
  const auto segment = size_.parse_name(found.name);
  if (!segment) return true;
  const auto front =
      base::read_if_there(found.directory->get(), found.name, {0, postgres::segment_header_bytes});
  const auto header = postgres::read_segment_header(front.bytes());
  return header && header->start == segment->start;
}

}  // namespace barge::backup

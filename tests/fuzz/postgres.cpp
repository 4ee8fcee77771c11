#include "postgres/files/backup_label.h"
#include "postgres/files/catalog_rows.h"
#include "postgres/files/control_file.h"
#include "postgres/files/heap_page.h"
#include "postgres/files/hints.h"
#include "postgres/files/relation_path.h"
#include "postgres/files/tablespace_map.h"
#include "postgres/wal/change_summary.h"
#include "postgres/wal/heap_record.h"
#include "postgres/wal/timeline_history.h"
#include "tests/fuzz/targets.h"
#include "tests/support/wal.h"
#include "walstream/segments/segment_copy.h"

namespace barge::fuzz {
namespace {

using testing::WalBuilder;

void decode_record(const postgres::WalRecord& record) {
  record.is_significant();
  record.begins_minimal_wal();
  record.prepare_time();
  accepts([&] { record.shared_row_change(); });
  record.running_transactions();
  record.commit_time();
  accepts([&] { tally("commit", record.transaction_end().has_value()); });
  accepts([&] { record.restore_point(); });
  accepts([&] { record.tablespace_creation(); });
  accepts([&] { record.promotion(); });
  accepts([&] { record.checkpoint_time(); });
  accepts([&] { record.new_limits(); });
  accepts([&] { record.database_copy(); });
  accepts([&] { record.created_relation(); });
  accepts([&] { record.prepared_transaction(); });
  accepts([&] { postgres::BlockChanges().add(record); });
  accepts([&] {
    if (const auto map = record.relation_map_update()) postgres::parse_relation_map(map->content);
  });
  accepts([&] {
    const std::string old_row(200, 'x');
    if (const auto heap = postgres::HeapRecord::of(record)) heap->new_data(&old_row);
  });
  accepts([&] {
    for (const auto& block : postgres::RecordParts::of(record).blocks) {
      const auto page = block.page();
      require(postgres::differs_only_in_hints(page.bytes(), page.bytes()), "a page equals itself");
      for (const auto& tuple : postgres::tuples_of(page.bytes()))
        postgres::ClassRow::parse(tuple.data, record.version->major);
    }
  });
}

// Returns where its valid WAL ends.
postgres::Lsn scan(base::Bytes bytes) {
  const auto header = postgres::read_segment_header(bytes);
  const auto start = header ? header->start : WalBuilder::start;
  postgres::WalScanner scanner;
  scanner.scan(start, bytes, decode_record);
  accepts([&] { walstream::summarise(start, bytes); });
  postgres::ends_a_switch(bytes);
  if (const auto first = postgres::ChangeSummary::of(start, bytes, nullptr))
    postgres::ChangeSummary::of(start, bytes, &*first);
  accepts([&] {
    auto stored = base::from_record<postgres::ChangeSummary>(base::Record::decode(bytes));
    stored.changes.compact();
    stored.changes.find({1663, 5, 1259}, {0, 1000});
  });
  accepts([&] {
    walstream::check_segment({postgres::Timeline::first, start}, bytes,
                             postgres::SegmentSize(WalBuilder::segment_bytes));
  });
  return scanner.valid_end();
}

}  // namespace

// It is a segment, a record, and in parts the manager, kind and data of some records.
void wal(std::string_view input) {
  tally("segment", scan(base::as_bytes(input)) > WalBuilder::start + 100);
  for (const auto& version : postgres::known_versions) {
    if (input.size() >= postgres::record_header_bytes)
      decode_record({{}, {}, &version, base::as_bytes(input)});
  }
  WalBuilder builder;
  for (const auto part : parts_of(input)) {
    const bool is_switch = part.size() >= 2 && part[0] == 0 && (part[1] & 0xF0) == 0x40;
    if (part.size() < 2 || is_switch) continue;
    builder.add(static_cast<std::uint8_t>(part[0]), static_cast<std::uint8_t>(part[1]),
                std::string(part.substr(2)));
  }
  if (builder.bytes.size() < WalBuilder::segment_bytes)
    require(scan(builder.from(WalBuilder::start)) == builder.end(), "all valid WAL is found");
}

// With the server's other small texts, and the names of WAL.
void history(std::string_view input) {
  accepts("history", [&] {
    const postgres::TimelineHistory line(postgres::Timeline{1000}, input);
    for (const auto& span : line.spans()) {
      require(line.find(span.timeline) == &span, "a timeline has one span");
      require(line.at(span.begin).timeline >= span.timeline, "a place belongs to the newest");
    }
  });
  accepts("label", [&] { postgres::BackupLabel::parse(input); });
  accepts("map", [&] {
    const auto map = postgres::parse_tablespace_map(input);
    require(postgres::parse_tablespace_map(format_tablespace_map(map)) == map, "a map comes back");
  });
  if (const auto lsn = postgres::Lsn::parse(input); tally("lsn", lsn.has_value()))
    require(postgres::Lsn::parse(lsn->text()) == lsn, "an LSN comes back");
  const postgres::SegmentSize size(16 * base::mebibyte);
  if (const auto id = size.parse_name(input); tally("segment", id.has_value()))
    require(size.name_of(*id) == input, "a segment has one name");
  postgres::parse_history_name(input);
  tally("relation", postgres::relation_file_at(input).has_value());
  tally("copy", walstream::SegmentCopy::parse(input, size).has_value());
}

void control(std::string_view input) {
  for (const std::size_t checksum_offset : {288U, 292U}) {
    std::string content(input);
    content.resize(8192);
    const auto checksum = base::crc32c(base::as_bytes(content).first(checksum_offset));
    content.replace(checksum_offset, sizeof checksum, testing::native(checksum));
    if (const auto parsed = postgres::ControlFile::parse(content)) {
      tally("control", true);
      require(parsed->content == content && parsed->page_bytes > 0, "it can be used");
      accepts([&] { postgres::SegmentSize(parsed->wal_segment_bytes).start_of(parsed->redo); });
    }
  }
}

}  // namespace barge::fuzz

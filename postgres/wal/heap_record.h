#pragma once

#include <optional>
#include <string>

#include "postgres/wal/record_parts.h"

namespace barge::postgres {

struct RowAddress {
  std::uint32_t file_number = 0;
  std::uint32_t block = 0;
  std::uint16_t offset_number = 0;

  auto operator<=>(const RowAddress&) const = default;
};

struct RowCounts {
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;

  RowCounts& operator+=(const RowCounts& more);
  bool operator==(const RowCounts&) const = default;
};

// A record that inserts, updates or deletes rows of one table. It points into the WalRecord.
struct HeapRecord {
  RecordParts parts;
  // An insertion that ON CONFLICT takes back counts as minus one insertion.
  RowCounts counts;
  // An insertion of several rows has neither address.
  std::optional<RowAddress> old_row;
  std::optional<RowAddress> new_row;
  // An update may leave out the bytes at either end that the old row has too.
  bool shares_prefix = false;
  bool shares_suffix = false;

  // Returns nothing for any other record. Both functions throw `damaged`.
  static std::optional<HeapRecord> of(const WalRecord& record);
  // Returns the columns of the new row, unless the record has only its page's image, or the
  // `old_data` that it builds on is not given.
  std::optional<std::string> new_data(const std::string* old_data) const;

  const RelationLocator& relation() const { return parts.blocks.front().address.relation; }
};

}  // namespace barge::postgres

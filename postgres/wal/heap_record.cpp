#include "postgres/wal/heap_record.h"

#include "postgres/files/heap_page.h"
#include "postgres/native.h"

namespace barge::postgres {

RowCounts& RowCounts::operator+=(const RowCounts& more) {
  inserted += more.inserted;
  updated += more.updated;
  deleted += more.deleted;
  return *this;
}

std::optional<HeapRecord> HeapRecord::of(const WalRecord& record) {
  const auto change = record.row_change();
  if (!change) return std::nullopt;
  HeapRecord heap{RecordParts::of(record)};
  if (heap.parts.find(0) == nullptr) base::throw_damaged("a WAL record of a row names no page");
  base::FieldReader fields(heap.parts.main_data);
  const auto take_row = [&](std::uint8_t id) {
    const auto& page =
        (heap.parts.find(id) != nullptr ? heap.parts.find(id) : heap.parts.find(0))->address;
    return RowAddress{page.relation.number, page.block, take_native<std::uint16_t>(fields)};
  };
  if (change == RowChange::insert) {
    heap.new_row = take_row(0);
    heap.counts.inserted = 1;
    return heap;
  }
  if (change == RowChange::multi_insert) {
    fields.take(2);  // The flags.
    heap.counts.inserted = take_native<std::uint16_t>(fields);
    return heap;
  }
  // A deletion and an update start alike. An update names the old row's page only if it differs.
  fields.take(4);
  heap.old_row = take_row(change == RowChange::update ? 1 : 0);
  fields.take(1);
  const auto flags = take_native<std::uint8_t>(fields);
  if (change == RowChange::remove) {
    heap.counts = (flags & 0x08) != 0 ? RowCounts{.inserted = -1} : RowCounts{.deleted = 1};
    return heap;
  }
  fields.take(4);
  heap.new_row = take_row(0);
  heap.shares_prefix = (flags & 0x20) != 0;
  heap.shares_suffix = (flags & 0x40) != 0;
  heap.counts.updated = 1;
  return heap;
}

std::optional<std::string> HeapRecord::new_data(const std::string* old_data) const {
  base::FieldReader fields(parts.find(0)->data);
  if (!new_row || fields.empty()) return std::nullopt;
  const std::size_t prefix = shares_prefix ? take_native<std::uint16_t>(fields) : 0;
  const std::size_t suffix = shares_suffix ? take_native<std::uint16_t>(fields) : 0;
  const auto old = old_data != nullptr ? std::string_view(*old_data) : "";
  if (prefix + suffix > old.size()) return std::nullopt;
  fields.take(4);  // The two masks. The offset of the columns follows.
  fields.take(take_native<std::uint8_t>(fields) - heap_header_bytes);
  return std::string(old.substr(0, prefix))
      .append(base::as_text(fields.rest()))
      .append(old.substr(old.size() - suffix));
}

}  // namespace barge::postgres

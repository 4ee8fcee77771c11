#include "postgres/files/hints.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "base/zeros.h"
#include "postgres/files/heap_page.h"
#include "postgres/files/page_checksum.h"
#include "postgres/native.h"

namespace barge::postgres {
namespace {

constexpr std::size_t page_flags_offset = 10;
constexpr std::size_t oldest_prunable_offset = 20;

std::size_t special_offset(base::Bytes page) {
  return std::min<std::size_t>(native_at<std::uint16_t>(page, 16), page.size());
}

// An index keeps its own fields at the end of each page. A table has none.
bool is_of_index(base::Bytes page) { return special_offset(page) < page.size(); }

// The metapage of an SP-GiST index is a cache of pages with free space.
bool is_spgist_metapage(base::Bytes page) {
  return special_offset(page) == page.size() - 8 &&
         native_at<std::uint16_t>(page, page.size() - 2) == 0xFF82 &&
         (native_at<std::uint16_t>(page, page.size() - 8) & 0x01) != 0;
}

std::string without_hints(base::Bytes page) {
  std::string masked(base::as_text(page));
  const auto put_at = [&](std::size_t offset, auto value) {
    std::memcpy(&masked[offset], &value, sizeof value);
  };
  const auto clear_bits = [&](std::size_t offset, unsigned bits) {
    put_at(offset, static_cast<std::uint16_t>(native_at<std::uint16_t>(page, offset) & ~bits));
  };
  put_at(8, std::uint16_t{});             // The checksum.
  clear_bits(page_flags_offset, 0x0003);  // PD_HAS_FREE_LINES and PD_PAGE_FULL.
  put_at(oldest_prunable_offset, std::uint32_t{});
  masked.resize(std::max(special_offset(page), first_line_pointer_offset));
  const auto end = std::min<std::size_t>(native_at<std::uint16_t>(page, 12), masked.size());
  for (auto place = first_line_pointer_offset; place + sizeof(LinePointer) <= end;
       place += sizeof(LinePointer)) {
    auto pointer = native_at<LinePointer>(page, place);
    if (is_of_index(page)) {
      // A scan marks the entries of dead rows.
      if (pointer.state == LinePointer::dead) pointer.state = LinePointer::normal;
      put_at(place, pointer);
    } else if (pointer.state == LinePointer::normal &&
               pointer.offset + heap_header_bytes <= masked.size()) {
      clear_bits(pointer.offset + 20U, 0x0F00);  // Whether xmin and xmax have committed or aborted.
    }
  }
  return masked;
}

}  // namespace

bool differs_only_in_hints(base::Bytes before, base::Bytes after) {
  if (base::is_zeros(after)) return base::is_zeros(before);
  // A new page is initialised before its first record. The build of a GIN, GiST or SP-GiST index
  // logs its pages at the end, and until then their LSN is at most 1.
  if (page_lsn(after) <= Lsn{1} &&
      (base::is_zeros(before) || (is_of_index(after) && page_lsn(before) <= Lsn{1})))
    return true;
  return (is_spgist_metapage(before) && is_spgist_metapage(after)) ||
         without_hints(before) == without_hints(after);
}

// The field after the offset of the special space holds the page's size and the layout's version.
bool is_of_unfinished_index(base::Bytes page) {
  return page_lsn(page) <= Lsn{1} && is_of_index(page) &&
         native_at<std::uint16_t>(page, 18) == (page.size() | 4U);
}

}  // namespace barge::postgres

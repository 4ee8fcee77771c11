#include "postgres/codec/page_finder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "postgres/codec/columns.h"

namespace barge::postgres {
namespace {

// pd_pagesize_version says "8 KiB, version 4" in every release since PostgreSQL 8.3.
constexpr std::size_t version_offset = 18;
constexpr std::size_t size_and_version = 0x2004;
// t_infomask2 of a heap tuple has the number of its attributes.
constexpr std::size_t attribute_count_offset = 18;
constexpr std::size_t heap_header_bytes = 24;
constexpr std::size_t index_header_bytes = 8;
constexpr std::size_t most_groups = 255;
constexpr std::size_t most_head_bytes = most_columns - row_pointer_bytes;

bool do_tuples_fill(const FoundPage& page) {
  // Most pages have their tuples in the order of the line pointers, from the end backwards.
  auto end = page.bounds.special;
  std::size_t index = 0;
  for (const auto count = page.bounds.pointer_count(); index < count; ++index) {
    const auto pointer = page.pointer(index);
    if (pointer.length == 0) continue;
    if (pointer.offset + pointer.padded_length() != end) break;
    end = pointer.offset;
  }
  if (end < page.bounds.upper) return false;
  // If the remaining lengths add up, and each tuple ends where a tuple starts, they form one chain.
  std::array<std::uint16_t, codec_page_bytes / tuple_alignment> lengths{};
  std::size_t total = 0;
  for (const auto count = page.bounds.pointer_count(); index < count; ++index) {
    const auto pointer = page.pointer(index);
    if (pointer.length == 0) continue;
    if (pointer.offset % tuple_alignment != 0 || pointer.offset >= end) return false;
    lengths[pointer.offset / tuple_alignment] = static_cast<std::uint16_t>(pointer.padded_length());
    total += pointer.padded_length();
  }
  auto offset = page.bounds.upper;
  while (offset < end && lengths[offset / tuple_alignment] != 0)
    offset += lengths[offset / tuple_alignment];
  return offset == end && total == end - page.bounds.upper;
}

// `bytes` runs from the supposed start of a page to the end of the content.
std::optional<FoundPage> parse_page(base::Bytes bytes, bool is_wal) {
  static constexpr std::array<std::byte, codec_page_bytes> zeros{};
  const auto bounds = PageBounds::of(bytes.data());
  if (!bounds || little_u16(&bytes[version_offset]) != size_and_version) return std::nullopt;
  FoundPage page{bytes.data(), *bounds, FreeSpace::kept};
  if (bytes.size() >= codec_page_bytes &&
      std::memcmp(&bytes[bounds->lower], zeros.data(), bounds->free_bytes()) == 0) {
    page.free_space = FreeSpace::zeros;
  } else if (is_wal) {
    page.free_space = FreeSpace::absent;
  }
  if (bytes.size() < codec_page_bytes - page.absent_bytes() || !do_tuples_fill(page))
    return std::nullopt;
  return page;
}

// Returns the page's first tuple at or after the pointer `index`, or else an earlier tuple.
base::Bytes tuple_near(const FoundPage& page, std::size_t index) {
  while (page.pointer(index).length == 0) index = (index + 1) % page.bounds.pointer_count();
  const auto pointer = page.pointer(index);
  return {page.upper_part(pointer.offset), pointer.padded_length()};
}

bool is_heap(const FoundPage& page) { return page.bounds.special == codec_page_bytes; }

std::size_t shape_of(const FoundPage& page) {
  const auto tuple = tuple_near(page, page.bounds.pointer_count() / 2);
  if (is_heap(page) && tuple.size() >= heap_header_bytes)
    return little_u16(&tuple[attribute_count_offset]) & 0x7FF;
  return page.bounds.special << 16 | std::min(tuple.size(), heap_header_bytes);
}

// Columns pay up to where the tuples end or turn to text, since zstd finds words only in text that
// is in order.
std::size_t choose_head_bytes(const std::vector<const FoundPage*>& pages) {
  constexpr std::size_t tuple_samples = 32;
  constexpr std::size_t shortest_text = 6;
  std::array<std::uint8_t, most_head_bytes> present{};
  std::array<std::uint8_t, most_head_bytes> letters{};
  for (std::size_t i = 0; i < tuple_samples; ++i) {
    const auto& page = *pages[i * pages.size() / tuple_samples];
    const auto tuple = tuple_near(page, i * 37 % page.bounds.pointer_count());
    const auto count = std::min(tuple.size(), most_head_bytes);
    for (std::size_t column = 0; column < count; ++column) {
      const auto byte = std::to_integer<std::uint8_t>(tuple[column]);
      ++present[column];
      // Text in UTF-8 rarely has a control character, or a byte from 0xF0 up.
      if (byte >= 0x20 && byte < 0xF0) ++letters[column];
    }
  }
  // Transaction ids can look like text, so the search starts after the tuple's header.
  auto column = is_heap(*pages.front()) ? heap_header_bytes : index_header_bytes;
  for (std::size_t run = 0; column < most_head_bytes && present[column] >= tuple_samples * 3 / 4;
       ++column) {
    run = letters[column] * 8 >= present[column] * 7 ? run + 1 : 0;
    if (run == shortest_text) return column + 1 - run;
  }
  return column;
}

void add_to_group(FoundPages& found, FoundPage& page) {
  const auto shape = shape_of(page);
  auto group = std::ranges::find(found.groups, shape, &PageGroup::shape);
  if (group == found.groups.end()) {
    if (found.groups.size() < most_groups) found.groups.push_back({shape});
    group = found.groups.end() - 1;
  }
  group->pointer_count += page.bounds.pointer_count();
  page.group = static_cast<std::size_t>(group - found.groups.begin());
}

}  // namespace

FoundPages find_pages(base::Bytes content, bool is_wal) {
  FoundPages found;
  const auto text = base::as_text(content);
  for (std::size_t from = 0;;) {
    const auto mark = text.find(static_cast<char>(size_and_version & 0xFF), from + version_offset);
    if (mark == text.npos || text.size() - mark < page_header_bytes - version_offset) break;
    from = mark - version_offset;
    auto page = parse_page(content.subspan(from), is_wal);
    from += page ? codec_page_bytes - page->absent_bytes() : 1;
    if (page) add_to_group(found, found.pages.emplace_back(*page));
  }
  std::vector<const FoundPage*> members;
  for (std::size_t group = 0; group < found.groups.size(); ++group) {
    members.clear();
    for (const auto& page : found.pages)
      if (page.group == group) members.push_back(&page);
    found.groups[group].head_bytes = choose_head_bytes(members);
  }
  return found;
}

}  // namespace barge::postgres

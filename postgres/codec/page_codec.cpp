#include "postgres/codec/page_codec.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/checksum.h"
#include "postgres/codec/page_finder.h"

namespace barge::postgres {
namespace {

// A WAL page's header interrupts whatever image lies across it, so the headers are set aside.
constexpr std::size_t wal_header_bytes = 24;
constexpr std::size_t wal_body_bytes = codec_page_bytes - wal_header_bytes;

// The high byte of xlp_magic is 0xD1 from PostgreSQL 12 on.
bool starts_like_wal(base::Bytes content) {
  return content.size() > codec_page_bytes + wal_header_bytes && content[1] == std::byte{0xD1} &&
         little_u16(content.data()) == little_u16(&content[codec_page_bytes]) &&
         little_u16(&content[2]) < 16;
}

std::size_t wal_page_count(std::size_t content_bytes) { return content_bytes / codec_page_bytes; }

// Copies a multiple of eight bytes. For the few bytes of a tuple, a call to memcpy costs more than
// the copy.
void copy_words(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
  for (; done + 16 <= bytes; done += 16) {
    std::memcpy(to + done, from + done, 16);
    asm("");  // This keeps the compiler from turning the loop into that call.
  }
  if (done < bytes) std::memcpy(to + done, from + done, 8);
}

// Puts each tuple's line pointer and head into the next row, and appends the rest to `tails`.
void split_tuples(const FoundPage& page, ByteMatrix& matrix, std::size_t& next_row,
                  base::Buffer& tails) {
  const auto head_bytes = matrix.columns() - row_pointer_bytes;
  const auto start = tails.size();
  auto* const tails_start = tails.extend(codec_page_bytes + 16).data();
  auto* tail = tails_start;
  auto end = page.bounds.special;
  for (std::size_t index = 0, count = page.bounds.pointer_count(); index < count; ++index) {
    auto pointer = page.pointer(index);
    auto* const row = matrix.row(next_row++);
    const auto length = pointer.padded_length();
    // The bytes after a short tuple are never read, and compress best if they repeat the row above.
    if (length < head_bytes) {
      if (next_row > 1) {
        copy_words(row, row - matrix.stride(), matrix.stride());
      } else {
        std::fill_n(row, matrix.stride(), std::byte{0});
      }
    }
    if (length > 0) {
      const auto* const tuple = page.upper_part(pointer.offset);
      copy_words(row + row_pointer_bytes, tuple, std::min(length, base::round_up(head_bytes, 8)));
      if (length > head_bytes) tail = std::copy(tuple + head_bytes, tuple + length, tail);
      const bool is_adjacent = pointer.offset + length == std::exchange(end, pointer.offset);
      pointer.offset = is_adjacent ? 0 : pointer.offset / tuple_alignment;
    }
    pointer.store(row);
  }
  tails.truncate(start + static_cast<std::size_t>(tail - tails_start));
}

void put_page(const FoundPage& page, base::Bytes before, StreamWriter& streams) {
  auto& layout = streams[Stream::layout];
  base::put(layout, static_cast<std::uint32_t>(before.size()));
  base::put(layout, static_cast<std::uint8_t>(page.group));
  base::put(layout, static_cast<std::uint8_t>(page.free_space));
  layout.append({page.start, page_header_bytes});
  layout.append({page.upper_part(page.bounds.special), codec_page_bytes - page.bounds.special});
  streams[Stream::rest].append(before);
  if (page.free_space == FreeSpace::kept)
    streams[Stream::rest].append({page.start + page.bounds.lower, page.bounds.free_bytes()});
}

void put_pages(base::Bytes content, const FoundPages& found, StreamWriter& streams,
               VectorWidth width) {
  base::put(streams[Stream::layout], static_cast<std::uint32_t>(found.pages.size()));
  const auto* end = content.data();
  for (const auto& page : found.pages) {
    put_page(page, {end, page.start}, streams);
    end = page.upper_part(codec_page_bytes);
  }
  streams[Stream::rest].append({end, content.data() + content.size()});
  thread_local ByteMatrix matrix;
  for (std::size_t number = 0; number < found.groups.size(); ++number) {
    const auto& group = found.groups[number];
    base::put(streams[Stream::layout], static_cast<std::uint8_t>(group.head_bytes));
    matrix.reset(group.pointer_count, row_pointer_bytes + group.head_bytes);
    std::size_t next_row = 0;
    for (const auto& page : found.pages)
      if (page.group == number) split_tuples(page, matrix, next_row, streams[Stream::rest]);
    put_columns(matrix, streams, width);
  }
}

void require_valid(bool is_valid) {
  if (!is_valid) base::throw_damaged("a frame of pages describes an impossible page");
}

// A page that has everything except its line pointers and tuples.
struct OpenPage {
  std::byte* start;
  PageBounds bounds;
  std::size_t absent_bytes;
};

void join_tuples(const OpenPage& page, ByteMatrix& matrix, std::size_t& next_row,
                 base::FieldReader& tails) {
  const auto head_bytes = matrix.columns() - row_pointer_bytes;
  auto end = page.bounds.special;
  for (std::size_t index = 0, count = page.bounds.pointer_count(); index < count; ++index) {
    const auto* const row = matrix.row(next_row++);
    auto pointer = LinePointer::at(row);
    if (const auto length = pointer.padded_length(); length > 0) {
      pointer.offset = end = pointer.offset == 0 ? end - length : pointer.offset * tuple_alignment;
      require_valid(end >= page.bounds.upper && end < page.bounds.special &&
                    length <= page.bounds.special - end);
      auto* const tuple = page.start + end - page.absent_bytes;
      copy_words(tuple, row + row_pointer_bytes, std::min(length, base::round_up(head_bytes, 8)));
      if (length > head_bytes)
        std::copy_n(tails.take(length - head_bytes).data(), length - head_bytes,
                    tuple + head_bytes);
    }
    pointer.store(page.start + page_header_bytes + index * line_pointer_bytes);
  }
}

// Appends the bytes before the next page, and then the page. Returns the page's group.
std::pair<std::size_t, OpenPage> get_page(StreamReader& streams, base::Buffer& content,
                                          std::size_t content_bytes) {
  auto& layout = streams[Stream::layout];
  const auto before = streams[Stream::rest].take(layout.get<std::uint32_t>());
  const auto group = layout.get<std::uint8_t>();
  const auto free_space = static_cast<FreeSpace>(layout.get<std::uint8_t>());
  const auto header = layout.take(page_header_bytes);
  const auto bounds = PageBounds::of(header.data());
  require_valid(bounds && free_space <= FreeSpace::absent);
  const auto absent_bytes = free_space == FreeSpace::absent ? bounds->free_bytes() : 0;
  require_valid(content.size() + before.size() + codec_page_bytes - absent_bytes <= content_bytes);
  content.append(before);
  const OpenPage page{content.mutable_bytes().data() + content.size(), *bounds, absent_bytes};
  content.append(header);
  content.extend(bounds->lower - page_header_bytes);
  if (free_space == FreeSpace::zeros) content.append_zeros(bounds->free_bytes());
  if (free_space == FreeSpace::kept)
    content.append(streams[Stream::rest].take(bounds->free_bytes()));
  content.extend(bounds->special - bounds->upper);
  content.append(layout.take(codec_page_bytes - bounds->special));
  return {group, page};
}

base::Buffer get_pages(StreamReader& streams, std::size_t content_bytes, VectorWidth width) {
  // The buffer never grows beyond this, so the pages stay where they are.
  base::Buffer content(content_bytes);
  std::vector<std::vector<OpenPage>> groups;
  for (auto count = streams[Stream::layout].get<std::uint32_t>(); count > 0; --count) {
    const auto [group, page] = get_page(streams, content, content_bytes);
    groups.resize(std::max(groups.size(), group + 1));
    groups[group].push_back(page);
  }
  content.append(streams[Stream::rest].take(content_bytes - content.size()));
  thread_local ByteMatrix matrix;
  for (const auto& pages : groups) {
    const auto columns = row_pointer_bytes + streams[Stream::layout].get<std::uint8_t>();
    std::size_t rows = 0;
    for (const auto& page : pages) rows += page.bounds.pointer_count();
    require_valid(columns <= most_columns);
    matrix.reset(rows, columns);
    get_columns(matrix, streams, width);
    std::size_t next_row = 0;
    for (const auto& page : pages) join_tuples(page, matrix, next_row, streams[Stream::rest]);
  }
  return content;
}

}  // namespace

bool compress_pages(base::Bytes content, base::Buffer& stored, VectorWidth width) {
  if (content.size() > largest_codec_content_bytes) return false;
  thread_local StreamWriter streams;
  thread_local base::Buffer bodies;
  streams.clear();
  const bool is_wal = starts_like_wal(content);
  if (is_wal) {
    bodies.truncate(0);
    base::FieldReader pages(content);
    for (auto count = wal_page_count(content.size()); count > 0; --count) {
      streams[Stream::layout].append(pages.take(wal_header_bytes));
      bodies.append(pages.take(wal_body_bytes));
    }
    bodies.append(pages.rest());
  }
  const auto searched = is_wal ? bodies.bytes() : content;
  const auto found = find_pages(searched, is_wal);
  if (found.pages.empty()) return false;
  put_pages(searched, found, streams, width);
  base::put(stored, base::xxh3(content));
  base::put(stored, std::uint8_t{is_wal});
  streams.compress_into(stored);
  return true;
}

base::Buffer decompress_pages(base::Bytes stored, std::size_t content_bytes, VectorWidth width) {
  require_valid(content_bytes <= largest_codec_content_bytes);
  base::FieldReader fields(stored);
  const auto checksum = fields.get<std::uint64_t>();
  const auto header_count = fields.get<std::uint8_t>() != 0 ? wal_page_count(content_bytes) : 0;
  // At worst, each four bytes are a line pointer that has a whole row.
  StreamReader streams(fields.rest(), content_bytes / line_pointer_bytes * most_columns + 1024);
  base::FieldReader headers(streams[Stream::layout].take(header_count * wal_header_bytes));
  auto content = get_pages(streams, content_bytes - headers.rest().size(), width);
  if (header_count > 0) {
    const auto joined = std::exchange(content, base::Buffer(content_bytes));
    base::FieldReader bodies(joined.bytes());
    while (!headers.empty()) {
      content.append(headers.take(wal_header_bytes));
      content.append(bodies.take(wal_body_bytes));
    }
    content.append(bodies.rest());
  }
  if (base::xxh3(content.bytes()) != checksum)
    base::throw_damaged("a frame of pages does not match the checksum of its content");
  return content;
}

}  // namespace barge::postgres

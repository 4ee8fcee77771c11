#pragma once

// Finds the pages that the codec can take apart, and groups them by the shape of their tuples.

#include <vector>

#include "postgres/codec/page_layout.h"

namespace barge::postgres {

// A page whose tuples fill the space from `upper` to `special` without gaps or overlaps.
struct FoundPage {
  const std::byte* start = nullptr;
  PageBounds bounds;
  FreeSpace free_space{};
  std::size_t group = 0;

  std::size_t absent_bytes() const {
    return free_space == FreeSpace::absent ? bounds.free_bytes() : 0;
  }
  // The byte at `offset` in the whole page, which must be at or after `upper`.
  const std::byte* upper_part(std::size_t offset) const { return start + offset - absent_bytes(); }
  LinePointer pointer(std::size_t index) const {
    return LinePointer::at(start + page_header_bytes + index * line_pointer_bytes);
  }
};

// Pages whose tuples probably have the same columns.
struct PageGroup {
  std::size_t shape = 0;
  std::size_t pointer_count = 0;
  // This many bytes from the start of each tuple are worth storing column by column.
  std::size_t head_bytes = 0;
};

struct FoundPages {
  // The pages are in order, and do not overlap.
  std::vector<FoundPage> pages;
  // There are at most 255 groups.
  std::vector<PageGroup> groups;
};

// A page can start at any offset. Only WAL has pages whose free space is cut out.
FoundPages find_pages(base::Bytes content, bool is_wal);

}  // namespace barge::postgres

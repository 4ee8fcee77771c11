#include "archive/tree/entry.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace barge::archive {

void check_decoded(Entry& entry) {
  const auto refuse = [&](const std::string& problem) {
    base::throw_damaged(fmt::format("{} {}", base::quote(entry.path.text()), problem));
  };
  if (entry.path.is_top() && entry.type != EntryType::directory) refuse("is not a directory");
  if (entry.link_target.size() > longest_path_bytes) {
    refuse(fmt::format("has a link target past the limit of {} bytes", longest_path_bytes));
  }
  if (entry.link_target.find('\0') != std::string::npos) refuse("has a NUL in its link target");
  if (entry.metadata.attribute_bytes() > most_attribute_bytes) {
    refuse(fmt::format("has attributes past the limit of {} bytes", most_attribute_bytes));
  }
  if (entry.type == EntryType::hard_link) {
    entry.link_target = RelativePath::parse(entry.link_target).text();
  }
}

void add_decoded_extent(std::vector<base::Extent>& extents, base::Extent extent,
                        std::uint64_t file_size) {
  if ((!extents.empty() && extent.offset < extents.back().end()) || extent.offset > file_size ||
      extent.length > file_size - extent.offset) {
    base::throw_damaged("a file's ranges overlap or lie outside it");
  }
  if (extent.length == 0) return;
  if (extents.size() == most_extents)
    base::throw_damaged(fmt::format("a file's ranges are past the limit of {}", most_extents));
  extents.push_back(extent);
}

ContentCursor::ContentCursor(const Entry& entry) : entry_(&entry) {
  if (!entry.extents) {
    current_ = {0, entry.size};
    remaining_bytes_ = entry.size;
    return;
  }
  for (const auto extent : *entry.extents) remaining_bytes_ += extent.length;
  find_data();
}

base::Extent ContentCursor::take(std::uint64_t most_bytes) {
  const base::Extent taken{current_.offset, std::min(current_.length, most_bytes)};
  current_ = {taken.end(), current_.length - taken.length};
  remaining_bytes_ -= taken.length;
  find_data();
  return taken;
}

void ContentCursor::find_data() {
  while (current_.length == 0 && remaining_bytes_ > 0 && entry_->extents) {
    current_ = (*entry_->extents)[next_extent_++];
  }
}

}  // namespace barge::archive

#include "archive/tree/open_queue.h"

#include <utility>

#include "archive/tree/batch.h"

namespace barge::archive {
namespace {

// Bounds the page cache that a group borrows. The reader asks for the rest when it is nearer.
constexpr std::uint64_t read_ahead_bytes_per_group = 4 * base::mebibyte;

}  // namespace

OpenQueue::OpenQueue(const ReadOptions& options, base::Events& events, std::size_t groups,
                     std::size_t group_size)
    : most_groups_(groups),
      group_size_(group_size),
      walker_(options, events),
      opener_(options, events),
      workers_(static_cast<unsigned>(groups)) {}

OpenQueue::~OpenQueue() {
  for (const auto& group : pending_) group.wait();
}

std::optional<OpenedEntry> OpenQueue::next() {
  while (taken_ == current_.size()) {
    top_up();
    if (pending_.empty()) return std::nullopt;
    auto group = std::move(pending_.front());
    pending_.pop_front();
    current_ = group.get();
    taken_ = 0;
  }
  return std::move(current_[taken_++]);
}

void OpenQueue::top_up() {
  while (pending_.size() < most_groups_) {
    std::vector<Found> names;
    names.reserve(group_size_);
    while (names.size() < group_size_) {
      auto found = walker_.next();
      if (!found) break;
      names.push_back(std::move(*found));
    }
    if (names.empty()) return;
    // The names go when the work is done, not when the future does: they hold directories open.
    pending_.push_back(workers_.submit([this, names = std::move(names)]() mutable {
      return open_group(std::exchange(names, {}));
    }));
  }
}

OpenQueue::Group OpenQueue::open_group(const std::vector<Found>& names) {
  Group group;
  group.reserve(names.size());
  auto allowance = read_ahead_bytes_per_group;
  for (const auto& found : names) {
    auto opened = opener_.open(found);
    if (!opened) continue;
    const auto size = opened->entry->size;
    // A file with more names may turn out to need no reading.
    if (opened->file && !opened->entry->extents && opened->link_count == 1 &&
        size <= std::min<std::uint64_t>(batch_bytes, allowance)) {
      opened->read_ahead = opened->file->read_ahead({0, size});
      allowance -= size;
    }
    group.push_back(std::move(*opened));
  }
  return group;
}

}  // namespace barge::archive

#include "repository/snapshot/read_ahead.h"

#include <algorithm>

namespace barge::repository {

base::Buffer StoredFrame::content() const {
  const auto& repository = window_->repository;
  const auto& name = window_->name;
  base::Buffer content;
  const auto decode = [&](const CheckedFrame& frame) { content = repository.content_of(frame); };
  try {
    const auto& stored = window_->bytes.get();
    if (!stored) throw_damaged_object(name, "it is missing");
    const auto start =
        std::min<std::uint64_t>(frame_.offset - window_->range.offset, stored->size());
    const auto rest = stored->bytes().subspan(start);
    decode({name, frame_.offset, rest.first(std::min<std::uint64_t>(rest.size(), frame_.length))});
  } catch (const base::Error& error) {
    if (error.kind() != base::ErrorKind::damaged) throw;
    repository.objects().recover_frame(name, frame_, decode);
  }
  return content;
}

StoredFrame ReadAhead::fetch(const transport::ObjectName& name, base::Extent frame) {
  const auto known = by_name_.find(name.text());
  if (known == by_name_.end()) {
    open_window(name, frame);
  } else if (const auto range = (*known->second)->range;
             range.offset <= frame.offset && frame.end() <= range.end()) {
    windows_.splice(windows_.begin(), windows_, known->second);
  } else {
    const bool is_sequential =
        frame.offset >= range.offset && frame.offset < range.end() + range.length;
    const auto length =
        is_sequential ? std::min(4 * range.length, largest_window_bytes) : range.length / 2;
    close_window(known->second);
    open_window(name, {frame.offset, std::max(length, frame.length)});
  }
  StoredFrame stored;
  stored.window_ = windows_.front();
  stored.frame_ = frame;
  while (held_bytes_ > memory_bytes_) close_window(std::prev(windows_.end()));
  return stored;
}

void ReadAhead::expect(const transport::ObjectName& name, base::Extent range) {
  if (const auto known = by_name_.find(name.text()); known != by_name_.end()) {
    if ((*known->second)->range == range) return;
    close_window(known->second);
  }
  open_window(name, range);
  while (held_bytes_ > memory_bytes_) close_window(std::prev(windows_.end()));
}

void ReadAhead::release(const transport::ObjectName& name) {
  if (const auto known = by_name_.find(name.text()); known != by_name_.end())
    close_window(known->second);
}

void ReadAhead::open_window(const transport::ObjectName& name, base::Extent range) {
  const auto get = [&store = repository_.store(), name, range] { return store.get(name, range); };
  auto bytes = workers_ != nullptr ? workers_->submit(get) : std::async(std::launch::deferred, get);
  windows_.push_front(std::make_shared<const StoredFrame::Window>(
      StoredFrame::Window{repository_, name, range, bytes.share()}));
  by_name_[name.text()] = windows_.begin();
  held_bytes_ += range.length;
  requested_bytes_ += range.length;
}

void ReadAhead::close_window(Windows::iterator window) {
  held_bytes_ -= (*window)->range.length;
  by_name_.erase((*window)->name.text());
  windows_.erase(window);
}

base::Buffer read_frame(const Repository& repository, const transport::ObjectName& name,
                        base::Extent frame) {
  return ReadAhead(repository, 0).fetch(name, frame).content();
}

}  // namespace barge::repository

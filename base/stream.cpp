#include "base/stream.h"

#include <algorithm>
#include <cassert>

#include "base/error.h"

namespace barge::base {

void Input::seek(std::uint64_t /*offset*/) {
  throw_system_error("seek in " + description(), ESPIPE);
}

void copy_stream(Input& input, Output& output) {
  Buffer buffer;
  const auto space = buffer.extend(256 * kibibyte);
  while (const auto count = input.read_some(space)) output.write(space.first(count));
}

BufferedInput::BufferedInput(Input& input, std::size_t buffer_bytes)
    : input_(input), space_(buffer_.extend(buffer_bytes)) {}

void BufferedInput::seek(std::uint64_t offset) {
  if (offset == position_) return;
  input_.seek(offset);
  unread_ = {};
  position_ = offset;
}

void BufferedInput::jump(std::uint64_t offset, std::size_t wanted_bytes) {
  seek(offset);
  if (unread_.empty())
    unread_ = space_.first(input_.read_some(space_.first(std::min(wanted_bytes, space_.size()))));
}

Bytes BufferedInput::peek(std::size_t count) {
  assert(count <= space_.size());
  if (unread_.size() >= count) return unread_;
  std::copy_n(unread_.data(), unread_.size(), space_.data());
  unread_ = space_.first(unread_.size());
  while (unread_.size() < count) {
    const auto added = input_.read_some(space_.subspan(unread_.size()));
    if (added == 0) break;
    unread_ = space_.first(unread_.size() + added);
  }
  return unread_;
}

void BufferedInput::skip(std::size_t count) {
  assert(count <= unread_.size());
  unread_ = unread_.subspan(count);
  position_ += count;
}

Bytes BufferedInput::read_into(Buffer& buffer, std::size_t count) {
  const auto wanted = buffer.extend(count);
  for (auto rest = wanted; !rest.empty();) {
    std::size_t added = 0;
    if (unread_.empty() && rest.size() >= space_.size()) {
      added = input_.read_some(rest);
      position_ += added;
    } else {
      added = std::min(peek(1).size(), rest.size());
      std::copy_n(unread_.data(), added, rest.data());
      skip(added);
    }
    if (added == 0) throw_damaged("it is cut short");
    rest = rest.subspan(added);
  }
  return wanted;
}

}  // namespace barge::base

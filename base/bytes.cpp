#include "base/bytes.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace barge::base {

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  Buffer taken(std::move(other));
  swap(taken);
  return *this;
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
}

void Buffer::reserve(std::size_t capacity) {
  if (capacity <= capacity_) return;
  auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity);
  std::copy_n(data_.get(), size_, larger.get());
  data_ = std::move(larger);
  capacity_ = capacity;
}

Bytes Buffer::append(Bytes bytes) {
  const auto added = extend(bytes.size());
  std::copy_n(bytes.data(), bytes.size(), added.data());
  return added;
}

MutableBytes Buffer::append_zeros(std::size_t count) {
  const auto added = extend(count);
  std::fill_n(added.data(), count, std::byte{0});
  return added;
}

void Buffer::shrink_to_fit() {
  Buffer exact;
  exact.append(bytes());
  swap(exact);
}

void Buffer::truncate(std::size_t size) {
  assert(size <= size_);
  size_ = size;
}

}  // namespace barge::base

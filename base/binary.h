#pragma once

// Fixed-width integers and counted strings, for the formats that barge reads and writes.

#include <bit>
#include <concepts>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/error.h"

namespace barge::base {

template <std::unsigned_integral Integer, std::endian Order = std::endian::little>
void put(Buffer& buffer, Integer value) {
  const auto bytes = buffer.extend(sizeof value);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < sizeof value; ++i) {
    bytes[Order == std::endian::little ? i : sizeof value - 1 - i] =
        static_cast<std::byte>(value >> (8 * i));
  }
}

// Appends a 32-bit length, followed by the bytes.
inline void put_string(Buffer& buffer, std::string_view text) {
  put(buffer, static_cast<std::uint32_t>(text.size()));
  buffer.append(text);
}

// Reads fields from the front of a byte range. Reading past the end throws `damaged`.
class FieldReader {
 public:
  explicit FieldReader(Bytes bytes) : rest_(bytes) {}

  Bytes rest() const { return rest_; }
  bool empty() const { return rest_.empty(); }

  Bytes take(std::uint64_t count) {
    if (count > rest_.size()) throw_damaged("a record is longer than the space that holds it");
    const auto taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  template <std::unsigned_integral Integer, std::endian Order = std::endian::little>
  Integer get() {
    const auto bytes = take(sizeof(Integer));
    std::uint64_t value = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < sizeof(Integer); ++i) {
      const auto byte = bytes[Order == std::endian::little ? i : sizeof(Integer) - 1 - i];
      value |= std::to_integer<std::uint64_t>(byte) << (8 * i);
    }
    return static_cast<Integer>(value);
  }

  std::string_view get_string() { return as_text(take(get<std::uint32_t>())); }

 private:
  Bytes rest_;
};

}  // namespace barge::base

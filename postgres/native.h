#pragma once

#include <cassert>
#include <chrono>
#include <cstring>

#include "base/binary.h"
#include "base/bytes.h"
#include "base/time.h"

// Values as PostgreSQL stores them.
namespace barge::postgres {

// Reads a value in this machine's byte order. The caller must have checked that `bytes` holds it.
template <typename Integer>
Integer native_at(base::Bytes bytes, std::size_t offset) {
  assert(offset + sizeof(Integer) <= bytes.size());
  Integer value{};
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

// Like `native_at`, but throws `damaged` if the value is not there.
template <std::unsigned_integral Integer>
Integer take_native(base::FieldReader& fields) {
  return fields.get<Integer, std::endian::native>();
}

// A PostgreSQL timestamp counts microseconds from this time.
inline constexpr base::Time epoch = std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);

inline base::Time time_from_timestamp(std::uint64_t timestamp) {
  return base::time_from_number(base::to_number(epoch) + timestamp);
}

}  // namespace barge::postgres

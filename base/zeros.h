#pragma once

#include <cstring>

#include "base/bytes.h"

namespace barge::base {

inline bool is_zeros(Bytes bytes) {
  return bytes.empty() || (bytes[0] == std::byte{0} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

}  // namespace barge::base

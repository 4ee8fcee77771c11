#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"

namespace barge::base {

// The whole of a regular file of at most 64 MiB. Nothing if it is missing.
std::optional<std::string> read_small_file(const std::string& path);

// The first `bytes` of a file, or all that it has.
Buffer read_start_of_file(const std::string& path, std::size_t bytes);

// What a file has of `range`. Empty if it is missing.
Buffer read_if_there(int directory, const std::string& path, Extent range);

}  // namespace barge::base

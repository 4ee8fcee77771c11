#pragma once

#include <dirent.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>

#include "archive/tree/relative_path.h"
#include "base/bytes.h"
#include "base/error.h"

namespace barge::archive {

// Calls `visit(name, type)` for each name in the open `directory` but "." and "..", in any order,
// until it returns false. The type is a DT_ value. Errors name `path`.
void for_each_name(int directory, const RelativePath& path, const auto& visit) {
  base::Buffer buffer;
  const auto space = buffer.extend(32 * base::kibibyte);
  while (true) {
    const auto filled = TEMP_FAILURE_RETRY(::getdents64(directory, space.data(), space.size()));
    // A directory that was removed after it was opened is simply empty.
    if (filled == 0 || (filled < 0 && errno == ENOENT)) return;
    if (filled < 0) base::throw_file_error("read the directory", path.text());
    for (std::size_t offset = 0; offset < static_cast<std::size_t>(filled);) {
      const auto* item = reinterpret_cast<const dirent64*>(&space[offset]);
      offset += item->d_reclen;
      const std::string_view name = static_cast<const char*>(item->d_name);
      if (name != "." && name != ".." && !visit(name, item->d_type)) return;
    }
  }
}

}  // namespace barge::archive

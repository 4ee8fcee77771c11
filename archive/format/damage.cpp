#include "archive/format/damage.h"

#include <fmt/core.h>

namespace barge::archive {

void DamageLocator::reach(const RelativePath& path, bool complete) {
  path_ = path;
  complete_ = complete;
}

void DamageLocator::rethrow(const base::Error& error, std::uint64_t offset) const {
  if (error.kind() != base::ErrorKind::damaged) throw error;
  const auto place =
      path_ ? fmt::format("{} {}", complete_ ? "after" : "in", base::quote(path_->text()))
            : "before its first file";
  throw base::Error(
      error.kind(),
      fmt::format("{} is damaged at offset {}, {}: {}", archive_, offset, place, error.what()),
      error.hint());
}

}  // namespace barge::archive

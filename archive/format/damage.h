#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "archive/tree/relative_path.h"
#include "base/error.h"

namespace barge::archive {

// Tells where in an archive a decoder met damage, both as an offset and among the files.
class DamageLocator {
 public:
  // `archive` is its description.
  explicit DamageLocator(std::string archive) : archive_(std::move(archive)) {}

  // Decoding has got this far. `complete` is false while the entry's content goes on.
  void reach(const RelativePath& path, bool complete);

  // Throws `error`, with the place added if it is damage.
  [[noreturn]] void rethrow(const base::Error& error, std::uint64_t offset) const;

 private:
  std::string archive_;
  std::optional<RelativePath> path_;
  bool complete_ = true;
};

}  // namespace barge::archive

#pragma once

#include <cstdint>
#include <optional>

#include "archive/tree/entry.h"
#include "base/external_sort.h"

namespace barge::archive {

// The directories whose metadata is applied only after their contents have been written. A long
// list spills to disk. Add all directories before the first call to `next`. One thread at a time.
class DeferredDirectories {
 public:
  void add(const Entry& directory);
  // A directory comes after its subdirectories, because its mode may make them inaccessible.
  // Entries with the same path come in the order in which they were added.
  std::optional<Entry> next();

 private:
  base::ExternalSort sorted_;
  std::uint64_t count_ = 0;
};

}  // namespace barge::archive

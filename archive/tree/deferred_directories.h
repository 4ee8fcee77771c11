#pragma once

#include <cstdint>
#include <optional>

#include "archive/tree/entry.h"
#include "base/external_sort.h"

namespace barge::archive {

// The directories whose metadata waits until all that is inside them has been written. They are
// kept on disk when they are many. Add them all, then take them all. One thread at a time.
class DeferredDirectories {
 public:
  void add(const Entry& directory);
  // Each comes after those below it, which its mode may put out of reach. Entries with one path
  // come in the order in which they were added.
  std::optional<Entry> next();

 private:
  base::ExternalSort sorted_{8 * base::mebibyte};
  std::uint64_t count_ = 0;
};

}  // namespace barge::archive

#pragma once

#include <vector>

#include "base/bytes.h"

namespace barge::base {

// Borrows room in the page cache for one range of a file. All of it is advice, so nothing fails.
class ReadAhead {
 public:
  // Starts reading the pages of `range` that are not cached, and does not wait for them. Linux
  // tells which those are only to the file's owner and to root: for others, pass false for
  // `may_look`, and all pages are requested and none dropped.
  ReadAhead(int file, Extent range, bool may_look);

  // Drops the pages that were not cached before, and leaves the others.
  void release(int file) const;

 private:
  std::vector<Extent> borrowed_;
};

}  // namespace barge::base

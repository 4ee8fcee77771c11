#pragma once

#include <sys/types.h>

#include <vector>

#include "base/bytes.h"

namespace barge::base {

// Which pages of a range of a file were missing from the page cache when it was made. It serves to
// leave the cache as it was found. All of it is advice, so nothing fails.
class CacheSurvey {
 public:
  // Linux tells only the file's owner and root. For others, every page is requested and none
  // released.
  CacheSurvey(int file, Extent range, uid_t owner);

  bool all_cached() const { return missing_.empty(); }
  bool none_cached() const { return none_cached_; }

  // Starts reading the missing pages, and does not wait for them.
  void request(int file) const;
  // Drops the pages that were missing, and leaves the others.
  void release(int file) const;

 private:
  std::vector<Extent> missing_;
  bool known_ = false;
  bool none_cached_ = false;
};

}  // namespace barge::base

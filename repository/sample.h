#pragma once

#include <limits>

#include "repository/repository.h"

namespace barge::repository {

// The objects whose content one run of `verify` reads. Objects are ordered by a hash of their
// names, so new objects spread evenly, and each sample starts where the previous sample ended.
class Sample {
 public:
  // This sample includes every object.
  Sample() = default;
  // Takes the objects from `start` on, until they have this share of the repository's bytes.
  Sample(const Repository& repository, std::uint64_t start, double share);

  bool includes(const std::string& object) const;
  bool is_everything() const { return first_ == 0 && is_last(); }
  bool is_last() const { return last_ == std::numeric_limits<std::uint64_t>::max(); }
  // After the last sample, this is zero.
  std::uint64_t next_start() const { return last_ + 1; }

 private:
  std::uint64_t first_ = 0;
  std::uint64_t last_ = std::numeric_limits<std::uint64_t>::max();
};

}  // namespace barge::repository

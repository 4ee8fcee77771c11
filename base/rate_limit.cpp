#include "base/rate_limit.h"

#include <algorithm>

namespace barge::base {

RateLimit::TimePoint RateLimit::admit(std::uint64_t bytes, TimePoint now) {
  if (bytes_per_second_ == 0) return now;
  constexpr std::chrono::milliseconds longest_burst(100);
  const std::chrono::duration<double> cost(static_cast<double>(bytes) /
                                           static_cast<double>(bytes_per_second_));
  paid_until_ = std::max(paid_until_, now - longest_burst) +
                std::chrono::duration_cast<TimePoint::duration>(cost);
  return paid_until_;
}

}  // namespace barge::base

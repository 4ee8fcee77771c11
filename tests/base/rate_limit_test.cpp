#include "base/rate_limit.h"

#include <gtest/gtest.h>

namespace barge::base {
namespace {

using namespace std::chrono_literals;

const RateLimit::TimePoint start(1h);

TEST(RateLimit, MakesBytesWaitForTheirShareOfTime) {
  RateLimit limit(1000, start);
  EXPECT_EQ(limit.admit(500, start), start + 500ms);
  EXPECT_EQ(limit.admit(2000, start + 500ms), start + 2500ms);
}

TEST(RateLimit, SavesUpLittleDuringAPause) {
  RateLimit limit(1000, start);
  EXPECT_EQ(limit.admit(1000, start + 60s), start + 60'900ms);
}

TEST(RateLimit, ZeroIsNoLimit) { EXPECT_EQ(RateLimit(0, start).admit(1 << 30, start), start); }

}  // namespace
}  // namespace barge::base

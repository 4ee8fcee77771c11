#include "engine/load_limiter.h"

#include <gtest/gtest.h>

namespace barge::engine {
namespace {

// Returns how long `work` takes, in steps of 10 ms on one core.
double time_beside(double others_share, double work, double unpaused_cores = 0) {
  constexpr Seconds step(0.01);
  LoadLimiter limiter(4);
  Seconds time{};
  Seconds pause{};
  for (int count = 0; count * step.count() < work; ++count) {
    limiter.observe_others(others_share);
    time += pause + step;
    pause = limiter.admit(step + unpaused_cores * (pause + step), pause + step);
  }
  return time.count();
}

TEST(LoadLimiter, NeverPausesOnAMachineWithRoomOrForShortWork) {
  EXPECT_NEAR(time_beside(0.55, 100), 100, 0.02);
  EXPECT_NEAR(time_beside(1, 0.2), 0.2, 0.02);
}

TEST(LoadLimiter, TakesWhatIsLeftOfABusyMachineAndNeverStarves) {
  EXPECT_NEAR(time_beside(0.65, 100), 100 / (0.1 * 4), 3);
  EXPECT_NEAR(time_beside(1, 100), 100 / (0.05 * 4), 5);
  EXPECT_NEAR(time_beside(1, 100, 0.9), 100 / 0.05, 5);
}

}  // namespace
}  // namespace barge::engine

#include "repository/snapshot/read_ahead.h"

#include <gtest/gtest.h>

#include "tests/support/repositories.h"

namespace barge::repository {
namespace {

class Windows : public ::testing::Test, public testing::TestRepository {};

TEST_F(Windows, ThatAreReleasedLeaveTheirMemoryToOthers) {
  const transport::ObjectName kept("kept");
  const transport::ObjectName finished("finished");
  ReadAhead frames(repository, 200);
  frames.expect(kept, {0, 100});
  frames.expect(finished, {0, 100});
  frames.release(finished);
  frames.expect(transport::ObjectName("next"), {0, 100});

  frames.fetch(kept, {10, 20});
  EXPECT_EQ(frames.requested_bytes(), 300U);
  frames.fetch(finished, {10, 20});
  EXPECT_EQ(frames.requested_bytes(), 320U);
}

}  // namespace
}  // namespace barge::repository

#include "base/time.h"

#include <gtest/gtest.h>

namespace barge::base {
namespace {

TEST(Rfc3339, RefusesAYearOfMoreThanFourDigits) {
  EXPECT_EQ(parse_rfc3339("9999-12-31T23:59:59Z"), Time(std::chrono::seconds(253'402'300'799)));
  for (const auto* text : {"10000-01-01T00:00:00Z", "2026000000-03-01T12:05:09Z",
                           " 2026000000-03-01T12:05:09Z", "-2026000000-03-01T12:05:09Z"})
    EXPECT_EQ(parse_rfc3339(text), std::nullopt) << text;
}

}  // namespace
}  // namespace barge::base

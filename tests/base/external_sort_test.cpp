#include "base/external_sort.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/files.h"

namespace barge::base {
namespace {

class ExternalSortInMemoryOf : public ::testing::TestWithParam<std::size_t> {};

// Lengths vary, so that records cross every buffer's boundary at every position.
TEST_P(ExternalSortInMemoryOf, LosesNoRecord) {
  const auto bytes = testing::noise(100'000);
  std::vector<std::string> records;
  for (std::size_t i = 0; i < 40'000; ++i) records.push_back(bytes.substr(i, i * 7 % 97));
  records.push_back(bytes);

  ExternalSort sort(GetParam());
  for (const auto& record : records) sort.add(record);
  std::vector<std::string> taken;
  while (const auto record = sort.next()) taken.emplace_back(*record);

  std::ranges::sort(records);
  EXPECT_TRUE(taken == records);
  EXPECT_FALSE(sort.next());
}

INSTANTIATE_TEST_SUITE_P(Bytes, ExternalSortInMemoryOf,
                         ::testing::Values(50'000, 1'500'000, 32 * mebibyte));

TEST(ExternalSort, GivesNothingForNothing) { EXPECT_FALSE(ExternalSort(100).next()); }

}  // namespace
}  // namespace barge::base

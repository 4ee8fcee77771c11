#include "archive/tree/first_names.h"

#include <gtest/gtest.h>

namespace barge::archive {
namespace {

Entry file_named(const std::string& path, std::uint64_t size = 1) {
  return {.path = RelativePath::parse(path), .size = size};
}

TEST(FirstNames, AreFoundInMemoryAndInEveryTableOnDisk) {
  constexpr ino_t count = 20'000;
  FirstNames names(16 * base::kibibyte);
  for (ino_t inode = 0; inode < count; ++inode)
    ASSERT_EQ(names.meet(file_named("a/" + std::to_string(inode)), {1, inode}, 2), std::nullopt);
  for (ino_t inode = 0; inode < count; inode += 7)
    ASSERT_EQ(names.meet(file_named("b"), {1, inode}, 2), "a/" + std::to_string(inode));
}

TEST(FirstNames, ReusedInodeOrOtherDeviceIsAnotherFile) {
  for (const std::size_t memory_bytes : {0UL, base::mebibyte}) {
    FirstNames names(memory_bytes);
    EXPECT_EQ(names.meet(file_named("old"), {1, 5}, 2), std::nullopt);
    EXPECT_EQ(names.meet(file_named("elsewhere"), {2, 5}, 2), std::nullopt);
    EXPECT_EQ(names.meet(file_named("new", 2), {1, 5}, 2), std::nullopt);
    EXPECT_EQ(names.meet(file_named("link", 2), {1, 5}, 2), "new");
  }
}

}  // namespace
}  // namespace barge::archive

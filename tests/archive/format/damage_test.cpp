// What holds for each format that has checksums of its own.

#include <gmock/gmock.h>

#include "tests/support/archives.h"
#include "tests/support/files.h"

namespace barge::archive {
namespace {

using namespace testing;

class Damage : public ::testing::TestWithParam<Format> {
 protected:
  Damage() {
    std::string long_content;
    for (int line = 0; line < 250; ++line)
      long_content += "line " + std::to_string(line % 7) + "\n";
    MemberSource source(
        {directory("d"), file("d/a", "first"), file("d/long", long_content), file("d/z", "last")},
        1024);
    archive = encode(source, GetParam());
    extract(archive, scratch / "whole");
    whole_ = contents_of(scratch / "whole");
  }

  // Returns false if the damage did no harm.
  bool is_noticed(std::string_view damaged) {
    const bool in_a_pipe = is_noticed(damaged, false);
    EXPECT_EQ(is_noticed(damaged, true), in_a_pipe);
    return in_a_pipe;
  }

  bool is_noticed(std::string_view damaged, bool can_seek) {
    const auto directory = scratch / "out";
    fs::remove_all(directory);
    try {
      extract(damaged, directory, 2, can_seek);
      EXPECT_EQ(contents_of(directory), whole_);
      return false;
    } catch (const base::Error& error) {
      EXPECT_EQ(error.kind(), base::ErrorKind::damaged) << error.what();
      EXPECT_THAT(error.what(), ::testing::ContainsRegex("^'test' .* at offset [0-9]+"));
      EXPECT_THAT(contents_of(directory), ::testing::IsSubsetOf(whole_));
      return true;
    }
  }

  Scratch scratch;
  std::string archive;

 private:
  Tree whole_;
};

TEST_P(Damage, ACutAtAnyByteIsAnError) {
  for (std::size_t length = 0; length < archive.size() && !HasFailure(); ++length) {
    SCOPED_TRACE(length);
    EXPECT_TRUE(is_noticed(std::string_view(archive).substr(0, length)));
  }
}

TEST_P(Damage, AFlipOfAnyByteIsAnErrorOrHarmless) {
  // Without its signature, barge's archive is still a good .tar.zst.
  constexpr std::size_t signature_bytes = 23;
  for (std::size_t offset = 0; offset < archive.size() && !HasFailure(); ++offset) {
    SCOPED_TRACE(offset);
    auto damaged = archive;
    damaged[offset] = static_cast<char>(damaged[offset] ^ (1 << offset % 8));
    EXPECT_TRUE(is_noticed(damaged) || offset < signature_bytes);
  }
}

TEST_P(Damage, MoreDataAfterTheEndIsAnError) { EXPECT_TRUE(is_noticed(archive + archive)); }

INSTANTIATE_TEST_SUITE_P(TarZstAndFa1, Damage, ::testing::Values(Format::tar_zst, Format::fa1));

}  // namespace
}  // namespace barge::archive

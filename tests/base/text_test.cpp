#include "base/text.h"

#include <gtest/gtest.h>

namespace barge::base {
namespace {

TEST(Escape, LeavesPrintableTextOfAnyScript) {
  EXPECT_EQ(escape("données 表 'x'"), "données 表 'x'");
}

TEST(Escape, HidesWhatCouldSteerATerminal) {
  EXPECT_EQ(escape("a\nb\tc\\d"), R"(a\nb\tc\\d)");
  EXPECT_EQ(escape("\033[2J\177"), R"(\033[2J\177)");
  EXPECT_EQ(escape("\xc2\x9b"), R"(\302\233)");  // CSI as one character.
  EXPECT_EQ(escape(std::string({'\xe2', '\x80', '\xae'})), R"(\342\200\256)");  // Right to left.
}

TEST(Escape, ShowsInvalidBytesOneByOne) {
  EXPECT_EQ(escape("\xe9z\xff\xe2\x80"), R"(\351z\377\342\200)");
}

TEST(IsUtf8, RefusesOverlongFormsSurrogatesAndCutCharacters) {
  EXPECT_TRUE(is_utf8("é表😀"));
  for (const auto* text : {"\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe8\xa1"}) {
    EXPECT_FALSE(is_utf8(text)) << escape(text);
  }
}

TEST(ParseInteger, TakesOnlyAWholeNumberThatFits) {
  EXPECT_EQ(parse_integer<unsigned char>("255"), 255);
  for (const auto* text : {"256", "", "1x", "-1"}) EXPECT_FALSE(parse_integer<unsigned char>(text));
}

}  // namespace
}  // namespace barge::base

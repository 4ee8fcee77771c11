#include "archive/tree/tree_writer.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/support/archives.h"
#include "tests/support/files.h"

namespace barge::archive {
namespace {

using namespace testing;
using ::testing::HasSubstr;

// Batches are tiny, so that a few entries already race each other.
class Writing : public ::testing::Test {
 protected:
  Writing() {
    write_file(scratch / "outside/secret", "untouched");
    fs::create_directory(inside);
    outside_before_ = facts_of(scratch / "outside");
  }
  ~Writing() override { EXPECT_EQ(facts_of(scratch / "outside"), outside_before_); }

  void write(std::vector<Member> members, WriteOptions options = {}) {
    Job job(8);
    MemberSource source(std::move(members), 1024);
    options.directory = inside;
    TreeWriter writer(options, job.context);
    transfer(source, writer, job.context);
  }

  std::string refusal(const std::vector<Member>& members, const WriteOptions& options = {}) {
    return error_of([&] { write(members, options); }).what();
  }

  Scratch scratch;
  std::string inside = scratch / "inside";

 private:
  Tree outside_before_;
};

TEST_F(Writing, RefusesToWriteThroughASymlinkOfTheArchive) {
  EXPECT_THAT(
      refusal({testing::symlink("door", "../outside"), file("door/new", "x")}, {.overwrite = true}),
      HasSubstr("'door': it is a symlink"));
}

TEST_F(Writing, RefusesToWriteThroughASymlinkThatWasThere) {
  fs::create_symlink("../outside", inside + "/door");
  EXPECT_THAT(refusal({file("door/secret", "x")}, {.overwrite = true}), HasSubstr("symlink"));
  EXPECT_THAT(refusal({directory("door"), file("door/new", "x")}), HasSubstr("'door': it exists"));
  EXPECT_THAT(refusal({hard_link("link", "door/secret")}), HasSubstr("cannot link"));
}

TEST_F(Writing, OverwriteReplacesLinksAndNotWhatTheyLeadTo) {
  fs::create_symlink("../outside", inside + "/door");
  fs::create_symlink("../outside/secret", inside + "/small");
  fs::create_symlink("../outside/secret", inside + "/big");
  write_file(scratch / "shared", "untouched");
  fs::create_hard_link(scratch / "shared", inside + "/hard");
  write({file("big", noise(5000)), directory("door", 0700), file("door/secret", "new"),
         file("hard", "new"), file("small", "new")},
        {.overwrite = true});
  EXPECT_EQ(contents_of(inside), (Tree{{"big", noise(5000)},
                                       {"door", "/"},
                                       {"door/secret", "new"},
                                       {"hard", "new"},
                                       {"small", "new"}}));
  EXPECT_EQ(read_file(scratch / "shared"), "untouched");
}

TEST_F(Writing, DirectoryThatBecameASymlinkGetsNoMode) {
  write({directory("d", 0777), testing::symlink("d", "../outside")});
  EXPECT_EQ(contents_of(inside), (Tree{{"d", "-> ../outside"}}));
  EXPECT_NE(fs::status(scratch / "outside").permissions(), fs::perms(0777));
}

TEST_F(Writing, HardLinkToASymlinkDoesNotFollowIt) {
  write({testing::symlink("a", "../outside/secret"), hard_link("b", "a")});
  EXPECT_TRUE(fs::is_symlink(inside + "/b"));
}

TEST_F(Writing, KeepsWhatExistsUnlessToldToOverwrite) {
  write_file(inside + "/f", "precious");
  for (const auto& content : {std::string("small"), noise(5000)}) {
    EXPECT_THAT(refusal({file("f", content)}), HasSubstr("'f': it exists"));
    EXPECT_THAT(refusal({file("z", ""), file("f", content)}), HasSubstr("it exists"));
    fs::remove(inside + "/z");
    EXPECT_EQ(contents_of(inside), (Tree{{"f", "precious"}}));
  }
}

TEST_F(Writing, OverwriteNeverRemovesADirectoryWithContent) {
  write_file(inside + "/d/f", "precious");
  EXPECT_THAT(refusal({file("d", noise(5000))}, {.overwrite = true}),
              HasSubstr("cannot replace 'd'"));
  EXPECT_EQ(contents_of(inside), (Tree{{"d", "/"}, {"d/f", "precious"}}));
}

TEST_F(Writing, EntriesWithOnePathApplyInOrder) {
  std::vector<Member> members;
  Tree expected{{"sub", "/"}};
  for (unsigned version = 0; version < 200; ++version) {
    const auto* path = version % 3 == 0 ? "f" : "sub/f";
    const auto link = "link" + std::to_string(version);
    expected[path] = expected[link] = noise(version * 37 % 3000, version);
    members.push_back(file(path, expected[path]));
    members.push_back(hard_link(link, path));
  }
  write(members);
  EXPECT_TRUE(contents_of(inside) == expected);
}

TEST_F(Writing, ReadOnlyDirectoryKeepsItsMtimeAndItsLastMode) {
  write({directory("d", 0700), file("d/f", "x"), directory("d", 0500), file("e", ""),
         file("d/g", "y")});
  EXPECT_THAT(facts_of(inside)["d"],
              ::testing::AllOf(HasSubstr("40500 "), HasSubstr(" 1700000000.5 ")));
}

TEST_F(Writing, SetuidIsDroppedWhereTheOwnerIsNotKept) {
  auto foreign = file("foreign", "x");
  foreign.entry.metadata.mode = 06755;
  auto own = foreign;
  own.entry.path = RelativePath::parse("own");
  foreign.entry.metadata.uid = foreign.entry.metadata.gid = 3'000'000;
  write({foreign, own}, {.ignore_owners = true});
  EXPECT_EQ(fs::status(inside + "/foreign").permissions(), fs::perms(0755));
  EXPECT_EQ(fs::status(inside + "/own").permissions(), fs::perms(06755));
}

}  // namespace
}  // namespace barge::archive

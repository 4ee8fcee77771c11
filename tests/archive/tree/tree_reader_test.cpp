#include "archive/tree/tree_reader.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "tests/support/archives.h"
#include "tests/support/files.h"
#include "tests/support/page_cache.h"

namespace barge::archive {
namespace {

using namespace testing;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Reading : public ::testing::Test {
 protected:
  // Calls `meddle` once the first batch is planned, and before it is read.
  Tree read(ReadOptions options, const std::function<void()>& meddle = [] {}) {
    options.directory = scratch.path();
    TreeReader reader(std::move(options), job.context);
    MemberSink sink;
    auto next = reader.next();
    meddle();
    for (; next; next = reader.next()) {
      next->load();
      sink.accept(next->finish());
    }
    Tree tree;
    for (const auto& [entry, content] : sink.members) {
      order.push_back(entry.path.text());
      tree[entry.path.text()] = entry.link_target.empty() ? content : "-> " + entry.link_target;
    }
    return tree;
  }

  Scratch scratch;
  Job job;
  std::vector<std::string> order;
};

TEST_F(Reading, GivesPathOrderWhateverTheOrderOfTheArguments) {
  for (const auto* name : {"t/a.b", "t/a/z", "t/B", "s"}) write_file(scratch / name, "x");
  read({.paths = {"t/a", "./t/", "s", "t"}});
  EXPECT_THAT(order, ElementsAre("s", "t", "t/B", "t/a", "t/a/z", "t/a.b"));
}

TEST_F(Reading, RefusesTwoPlacesThatWouldShareAName) {
  write_file(scratch / "a", "outer");
  write_file(scratch / "x/y/a", "inner");
  write_file(scratch / "x/a", "middle");
  const auto error = error_of([&] { read({.paths = {"a", "x/y/../a"}}); });
  EXPECT_THAT(error.what(), HasSubstr("would overlap"));
}

TEST_F(Reading, FollowsOnlyTheSymlinksThatWereNamed) {
  write_file(scratch / "elsewhere/sub/f", "x");
  fs::create_directory(scratch / "t");
  for (const auto* name : {"t/named", "t/other"})
    fs::create_symlink("../elsewhere", scratch / name);
  EXPECT_EQ(read({.paths = {"t", "t/named/sub"}}), (Tree{{"t", ""},
                                                         {"t/named", ""},
                                                         {"t/named/sub", ""},
                                                         {"t/named/sub/f", "x"},
                                                         {"t/other", "-> ../elsewhere"}}));
}

TEST_F(Reading, DereferenceKeepsLinksThatDangleOrLoop) {
  write_file(scratch / "t/f", "x");
  fs::create_symlink("f", scratch / "t/good");
  fs::create_symlink("nowhere", scratch / "t/dangling");
  fs::create_symlink(".", scratch / "t/loop");
  EXPECT_EQ(read({.paths = {"t"}, .dereference = true}), (Tree{{"t", ""},
                                                               {"t/dangling", "-> nowhere"},
                                                               {"t/f", "x"},
                                                               {"t/good", "x"},
                                                               {"t/loop", "-> ."}}));
}

TEST_F(Reading, FirstNameInPathOrderCarriesTheContent) {
  write_file(scratch / "z", "content");
  fs::create_hard_link(scratch / "z", scratch / "a");
  EXPECT_EQ(read({.paths = {"z", "a"}}), (Tree{{"a", "content"}, {"z", "-> a"}}));
}

TEST_F(Reading, GrownFileKeepsItsFirstSize) {
  write_file(scratch / "f", "start");
  const auto tree =
      read({.paths = {"f"}}, [&] { std::ofstream(scratch / "f", std::ios::app) << "more"; });
  EXPECT_EQ(tree, (Tree{{"f", "start"}}));
  EXPECT_THAT(job.warnings, ElementsAre(HasSubstr("'f' grew")));
}

TEST_F(Reading, ShrunkFileIsFilledUpWithZerosAndWarnsOnce) {
  write_file(scratch / "f", noise(3 * batch_bytes));
  auto tree = read({.paths = {"f"}}, [&] { fs::resize_file(scratch / "f", 10); });
  EXPECT_TRUE(tree["f"] == noise(10) + std::string(3 * batch_bytes - 10, '\0'));
  EXPECT_THAT(job.warnings, ElementsAre(HasSubstr("'f' shrank")));
}

TEST_F(Reading, VanishedEntriesTakeNoNeighbourAlong) {
  // More than the reader opens ahead, so the last ones are only listed when they are removed.
  const auto name = [](int number) { return "t/" + std::to_string(10'000 + number); };
  for (int number = 0; number < 4000; ++number) write_file(scratch / name(number), "x");
  write_file(scratch / "t/13997 directory/f", "x");
  const auto tree = read({.paths = {"t"}}, [&] {
    fs::remove(scratch / name(3998));
    fs::remove_all(scratch / "t/13997 directory");
  });
  EXPECT_EQ(tree.size(), 4000U);
  EXPECT_TRUE(tree.contains(name(3997)) && tree.contains(name(3999)));
  EXPECT_THAT(job.warnings, ::testing::UnorderedElementsAre(HasSubstr("'t/13998' vanished"),
                                                            HasSubstr("directory' vanished")));
}

TEST_F(Reading, LeavesThePageCacheAsItFoundIt) {
  const Tree files{{"big", noise(5 * batch_bytes + 77, 1)},
                   {"cold", noise(20'001, 2)},
                   {"mixed", noise(300'000, 3)},
                   {"warm", noise(9000, 4)}};
  const std::map<std::string, base::Extent> cached{{"big", {2 * batch_bytes + 65'536, 65'536}},
                                                   {"cold", {}},
                                                   {"mixed", {65'536, 65'536}},
                                                   {"warm", {0, 9000}}};
  Tree before;
  for (const auto& [name, content] : files) {
    write_file(scratch / name, content);
    cache_only(scratch / name, cached.at(name));
    before[name] = cached_pages(scratch / name);
  }
  ASSERT_THAT(before["cold"], ::testing::Each('.'));
  ASSERT_THAT(before["mixed"], HasSubstr(".c"));

  EXPECT_TRUE(read({.paths = {"big", "cold", "mixed", "warm"}}) == files);
  for (const auto& [name, pages] : before) EXPECT_EQ(cached_pages(scratch / name), pages) << name;
  EXPECT_THAT(job.warnings, IsEmpty());
}

}  // namespace
}  // namespace barge::archive

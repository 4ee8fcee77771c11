#include "base/file_stream.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <future>

#include "tests/support/archives.h"
#include "tests/support/files.h"
#include "tests/support/page_cache.h"

namespace barge::base {
namespace {

using namespace testing;

TEST(FileInput, LeavesOnlyTheEndsOfALargeFileInThePageCache) {
  const Scratch scratch;
  const Cancellation cancellation;
  write_file(scratch / "large", "");
  fs::resize_file(scratch / "large", 640 * mebibyte);
  const FileInput input(scratch / "large", cancellation);
  Buffer buffer;
  const auto space = buffer.extend(mebibyte + 77);
  for (std::uint64_t offset = 0; offset < 640 * mebibyte; offset += space.size())
    input.shared()->read_at(offset, space);

  const auto pages = cached_pages(scratch / "large");
  const auto pages_per_mebibyte = pages.size() / 640;
  const auto middle = pages.substr(480 * pages_per_mebibyte, 96 * pages_per_mebibyte);
  EXPECT_EQ(std::ranges::count(middle, 'c'), 0);
  EXPECT_EQ(pages.back(), 'c');
}

TEST(FileOutput, ReplacesAFileOnlyWhenCommitted) {
  const Scratch scratch;
  const Cancellation cancellation;
  write_file(scratch / "out", "old");
  FileOutput(scratch / "out", cancellation).write(as_bytes("abandoned"));
  EXPECT_EQ(contents_of(scratch.path()), (Tree{{"out", "old"}}));

  FileOutput output(scratch / "out", cancellation);
  output.write(as_bytes("new"));
  EXPECT_EQ(read_file(scratch / "out"), "old");
  output.commit();
  EXPECT_EQ(contents_of(scratch.path()), (Tree{{"out", "new"}}));
  EXPECT_EQ(fs::status(scratch / "out").permissions(), fs::perms(0600));
}

TEST(FileOutput, LargeFileHasExactlyItsBytesHoweverTheyAreCut) {
  const Scratch scratch;
  const Cancellation cancellation;
  const auto content = noise(9 * mebibyte);
  for (const auto size : {mebibyte, mebibyte + 1, 2 * mebibyte, content.size() - 4097}) {
    for (const auto step : {size, 70'001UL}) {
      FileOutput output(scratch / "out", cancellation);
      for (std::size_t offset = 0; offset < size; offset += step)
        output.write(as_bytes(content).subspan(offset, std::min(step, size - offset)));
      output.commit();
      EXPECT_TRUE(read_file(scratch / "out") == content.substr(0, size)) << size << ' ' << step;
    }
  }
}

TEST(FileOutput, KnowsItsOwnLinkWhenThatIsAskedForTwice) {
  const Scratch scratch;
  const Cancellation cancellation;
  const auto open = [&] {
    return FileOutput(open_file(scratch.path(), O_RDONLY), "out", "out", cancellation);
  };
  auto output = open();
  EXPECT_TRUE(output.commit_if_absent());
  EXPECT_TRUE(output.commit_if_absent());
  EXPECT_FALSE(open().commit_if_absent());
}

TEST(FileOutput, WritesWhereASymlinkPoints) {
  const Scratch scratch;
  const Cancellation cancellation;
  write_file(scratch / "target", "old");
  fs::create_symlink("target", scratch / "link");
  FileOutput output(scratch / "link", cancellation);
  output.write(as_bytes("new"));
  output.commit();
  EXPECT_EQ(contents_of(scratch.path()), (Tree{{"link", "-> target"}, {"target", "new"}}));
}

TEST(FileInput, StopsWaitingWhenCancelled) {
  const Scratch scratch;
  ASSERT_EQ(::mkfifo((scratch / "pipe").c_str(), 0600), 0);
  const auto silent_writer = open_file(scratch / "pipe", O_RDWR);
  Cancellation cancellation;
  FileInput input(scratch / "pipe", cancellation);
  auto outcome = std::async([&] { return error_of([&] { BufferedInput(input).peek(1); }).kind(); });
  cancellation.request();
  EXPECT_EQ(outcome.get(), ErrorKind::cancelled);
}

}  // namespace
}  // namespace barge::base

#include "archive/format/fa1.h"

#include <gmock/gmock.h>

#include "base/binary.h"
#include "base/checksum.h"
#include "tests/support/archives.h"
#include "tests/support/files.h"

namespace barge::archive {
namespace {

using namespace testing;
using fa1::BlockType;
using ::testing::HasSubstr;

// Writes any blocks, with a right checksum at the end.
class Stream {
 public:
  Stream() { bytes_.append(fa1::signature); }

  Stream& block(std::string_view path, BlockType type, std::string_view body = {}) {
    base::put<std::uint16_t, std::endian::big>(bytes_, static_cast<std::uint16_t>(path.size()));
    bytes_.append(path);
    base::put(bytes_, static_cast<std::uint8_t>(type));
    bytes_.append(body);
    return *this;
  }
  Stream& start(std::string_view path) {
    return block(path, BlockType::start_of_file, std::string(12, '\0'));
  }
  Stream& data(std::string_view path, char letter) {
    return block(path, BlockType::data, std::string{0, 1, letter});
  }
  Stream& end(std::string_view path) { return block(path, BlockType::end_of_file); }

  std::string finish() {
    block("", BlockType::checksum);
    base::put<std::uint64_t, std::endian::big>(bytes_, base::crc64(bytes_.bytes()));
    return std::string(base::as_text(bytes_.bytes()));
  }
  std::string refusal() {
    return error_of([&] { decode(finish()); }).what();
  }

 private:
  base::Buffer bytes_;
};

TEST(Fa1, ChecksumIsCrc64Xz) {
  EXPECT_EQ(base::crc64(base::as_bytes("123456789")), 0x995DC9BBDF1939FAU);
}

TEST(Fa1, UntanglesInterleavedFiles) {
  const auto members = decode(Stream()
                                  .start("a")
                                  .start("b")
                                  .data("a", '1')
                                  .data("b", '2')
                                  .data("a", '3')
                                  .end("b")
                                  .end("a")
                                  .finish());
  ASSERT_EQ(members.size(), 2U);
  EXPECT_EQ(members[0].content, "13");
  EXPECT_EQ(members[1].content, "2");
}

TEST(Fa1, RefusesBlocksOutOfPlace) {
  EXPECT_THAT(Stream().start("a").data("a", 'x').refusal(), HasSubstr("ends while 'a' is open"));
  EXPECT_THAT(Stream().data("a", 'x').refusal(), HasSubstr("out of place"));
  EXPECT_THAT(Stream().start("a").start("a").refusal(), HasSubstr("out of place"));
  EXPECT_THAT(Stream().start("../a").end("../a").refusal(), HasSubstr("lead out"));
}

TEST(Fa1, HoldsBackNoMoreThanAThousandBlocks) {
  Stream stream;
  for (int i = 0; i < 501; ++i) stream.start("a").end("a");
  EXPECT_THAT(stream.refusal(), HasSubstr("a checksum is missing"));
}

TEST(Fa1, ACutRightAfterAPeriodicChecksumIsAnError) {
  std::vector<Member> members(500, file("f", ""));
  MemberSource source(members);
  const auto archive = encode(source, Format::fa1);
  EXPECT_EQ(decode(archive).size(), 500U);
  constexpr std::size_t checksum_block_bytes = 11;
  EXPECT_THAT(
      error_of([&] { decode(archive.substr(0, archive.size() - checksum_block_bytes)); }).what(),
      HasSubstr("cut short"));
}

TEST(Fa1, WritesHolesAsZerosAndKeepsSpecialModeBits) {
  auto sparse = file("sparse", std::string(100'000, '\0').replace(51'200, 512, noise(512)));
  sparse.entry.extents = {{51'200, 512}};
  sparse.entry.metadata.mode = 07651;
  MemberSource source({sparse});
  const auto member = decode(encode(source, Format::fa1)).at(0);
  EXPECT_TRUE(member.content == sparse.content);
  EXPECT_EQ(member.entry.metadata.mode, 07651U);
}

}  // namespace
}  // namespace barge::archive

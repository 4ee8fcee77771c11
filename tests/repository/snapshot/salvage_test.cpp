#include <fmt/core.h>
#include <gmock/gmock.h>

#include "archive/format/formats.h"
#include "repository/snapshot/snapshot_view.h"
#include "tests/support/repositories.h"

namespace barge::repository {
namespace {

using namespace testing;
using base::mebibyte;

// Each byte is either right, or is the filler and is named as lost. Returns how many are right.
std::uint64_t check_salvage(const Tree& original, const Tree& saved,
                            const std::vector<archive::Loss>& losses) {
  std::uint64_t saved_bytes = 0;
  for (auto [path, content] : original) {
    const auto found = saved.find(path);
    const auto may_include = [path = archive::RelativePath::parse(path)](
                                 const archive::Loss& loss) { return loss.may_include(path); };
    EXPECT_TRUE(found != saved.end() || std::ranges::any_of(losses, may_include)) << path;
    if (found == saved.end()) continue;
    saved_bytes += content.size();
    for (const auto& [lost_path, range, last_path] : losses) {
      if (lost_path != path || range.length == 0) continue;
      const auto filler = found->second.substr(range.offset, range.length);
      EXPECT_EQ(filler.find_first_not_of("barge could not save this block\n"), std::string::npos);
      content.replace(range.offset, range.length, filler);
      saved_bytes -= range.length;
    }
    EXPECT_TRUE(found->second == content) << path;
  }
  return saved_bytes;
}

class Salvage : public ::testing::Test, public TestRepository {
 protected:
  Salvage() : TestRepository({}, "/dev/shm") {
    for (unsigned i = 0; i < 1200; ++i)
      members.push_back(file(fmt::format("f{:04}", i), noise(2000, i)));
    members.push_back(file("large", noise(5 * mebibyte)));
    members.push_back(file("last", "text"));
  }

  std::uint64_t salvage(archive::BatchSource& source, const archive::Losses& losses) const {
    Job job;
    MemberSink sink;
    archive::transfer(source, sink, job.context);
    return check_salvage(tree_of(members), tree_of(sink.members), losses.list());
  }
  std::uint64_t salvage(const Snapshot& snapshot) const {
    archive::Losses losses;
    SnapshotReader reader(repository, snapshot, {"files"});
    reader.salvage_into(&losses);
    return salvage(reader, losses);
  }

  std::vector<Member> members;
  std::uint64_t total_bytes = 1200 * 2000 + 5 * mebibyte + 4;
};

TEST_F(Salvage, ALostFrameCostsAtMost256KiBAndALostPieceOnlyItsOwnFiles) {
  const auto snapshot = snapshot_of(back_up(members));
  EXPECT_EQ(salvage(snapshot), total_bytes);
  const auto pack = pack_name(snapshot.packs.begin()->first).text();
  for (const auto offset : {100U, 5'000'000U}) {
    flip(pack, offset);
    EXPECT_THAT(total_bytes - salvage(snapshot),
                ::testing::AllOf(::testing::Gt(0U), ::testing::Le(256 * base::kibibyte)));
    flip(pack, offset);
  }
  const auto& piece = snapshot.sections[0].pieces.at(1);
  flip(index_name(piece.object).text(), piece.frame.offset + 30);
  const auto number_of = [](const archive::RelativePath& path) {
    return std::stoul(path.text().substr(1));
  };
  EXPECT_EQ(total_bytes - salvage(snapshot),
            (number_of(piece.highest) - number_of(piece.lowest) + 1) * 2000);
}

TEST_F(Salvage, AFileGoesOnAfterALostPieceInItsMiddleAndAPageIsFoundWithoutTheOtherPieces) {
  members = {file("large", std::string(300 * mebibyte, '\0'))};
  for (std::size_t i = 0; i < 300; ++i)
    members[0].content.replace(i * mebibyte, 10, noise(10, static_cast<unsigned>(i)));
  const auto backup = back_up(members);
  const auto snapshot = snapshot_of(backup);
  const auto& pieces = snapshot.sections[0].pieces;
  ASSERT_EQ(pieces.size(), 5U);
  flip(index_name(pieces[1].object).text(), pieces[1].frame.offset + 30);
  EXPECT_EQ(salvage(snapshot), (300 - 64) * mebibyte);
  const auto page = SnapshotView(repository, backup.id)
                        .read("files", members[0].entry.path, {299 * mebibyte, 8192});
  EXPECT_EQ(base::as_text(page->bytes()), members[0].content.substr(299 * mebibyte, 8192));
}

TEST_F(Salvage, AnArchiveLosesOnlyItsDamagedFrames) {
  MemberSource source(members, archive::batch_bytes);
  const auto whole = encode(source);
  const auto salvage_archive = [&](const std::string& bytes) {
    StringInput input(bytes, false);
    base::BufferedInput buffered(input);
    archive::Losses losses;
    return salvage(*archive::make_decoder(buffered, archive::Selection({}), {}, &losses), losses);
  };
  EXPECT_EQ(salvage_archive(whole), total_bytes);
  for (std::size_t offset = 30; offset < whole.size() - mebibyte / 2; offset += 700'001) {
    const auto saved = salvage_archive(std::string(whole).replace(offset, 400'000, 400'000, '\0'));
    // A file is lost as a whole with the frame that has its name.
    EXPECT_TRUE(saved >= total_bytes - 2 * mebibyte || saved <= total_bytes - 5 * mebibyte)
        << offset;
    EXPECT_LT(saved, total_bytes) << offset;
    EXPECT_GE(salvage_archive(whole.substr(0, offset)) + 2 * mebibyte, offset);
  }
}

}  // namespace
}  // namespace barge::repository

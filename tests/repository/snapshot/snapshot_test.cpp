#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "repository/snapshot/pack_table.h"
#include "repository/snapshot/run.h"
#include "repository/snapshot/snapshot_view.h"
#include "tests/support/repositories.h"

namespace barge::repository {
namespace {

using namespace testing;
using base::kibibyte;
using base::mebibyte;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr auto page = snapshot_block_bytes;

class Backups : public ::testing::Test, public TestRepository {
 protected:
  static std::vector<Member> small_files(unsigned count) {
    std::vector<Member> members;
    members.reserve(count);
    for (unsigned i = 0; i < count; ++i)
      members.push_back(file(fmt::format("{:05}", i), noise(1000, i)));
    return members;
  }

  std::uint64_t pack_bytes_of(const Backup& backup) const {
    std::uint64_t bytes = 0;
    for (const auto& [id, use] : snapshot_of(backup).packs) bytes += use.stored_bytes();
    return bytes;
  }
};

TEST_F(Backups, KeepFilesOnEachSideOfEveryLimit) {
  options.pack_bytes = 2 * mebibyte;
  std::vector members{file("0", "")};
  for (const std::size_t limit : {page, archive::batch_bytes - archive::usual_header_bytes,
                                  archive::batch_bytes, 2 * mebibyte}) {
    for (const auto size : {limit - 1, limit, limit + 1})
      members.push_back(file(fmt::format("{:08}", size), noise(size, static_cast<unsigned>(size))));
  }
  EXPECT_TRUE(restore(back_up(members)) == tree_of(members));
  for (auto& member : members) member = file(member.entry.path.text(), member.content + "x");
  EXPECT_TRUE(restore(back_up(members)) == tree_of(members));
}

TEST_F(Backups, StoreOnlyTheBlocksAndIndexPiecesThatChanged) {
  auto members = small_files(5000);
  members.push_back(file("big", noise(3 * mebibyte)));
  members.push_back(file("zeros", std::string(3 * mebibyte, '\0')));
  const auto first = back_up(members);
  EXPECT_LT(first.stored_bytes, 5000 * 1100 + 3 * mebibyte);
  EXPECT_LT(back_up(members).stored_bytes, 2 * kibibyte);

  members[5000].content[2 * mebibyte + 5] ^= 1;
  members.insert(members.begin() + 100, file("00099+", "new"));
  const auto third = back_up(members);
  EXPECT_LT(third.stored_bytes, page + 16 * kibibyte);
  EXPECT_TRUE(restore(third) == tree_of(members));
  EXPECT_EQ(third.files, 5003U);
}

TEST_F(Backups, GiveOneFileWithoutFetchingTheRest) {
  const auto members = small_files(8000);
  const auto backup = back_up(members);
  store->fetched_bytes = 0;
  EXPECT_EQ(restore(backup, {"04321"}), (Tree{{"04321", members[4321].content}}));
  EXPECT_LT(store->fetched_bytes, backup.stored_bytes / 6);

  const SnapshotView view(repository, backup.id);
  const auto read = [&](std::string_view path, std::uint64_t most_bytes) {
    return view.read_file("files", archive::RelativePath::parse(path), most_bytes);
  };
  EXPECT_EQ(base::as_text(read("07999", 1000).value().bytes()), members.back().content);
  EXPECT_FALSE(read("08000", 1000));
  EXPECT_THAT(error_of([&] { read("07999", 999); }).what(), HasSubstr("past the limit"));
}

TEST_F(Backups, KeepSectionsApartAndEntriesInTheirOrder) {
  const auto back_up_sections = [&] {
    Job job;
    SnapshotWriter writer(repository, options, job.context);
    for (const auto* name : {"one", "two"}) {
      writer.begin_section(name);
      MemberSource source({file("z", name), file("a", noise(100'000))});
      archive::transfer(source, writer, job.context);
    }
    writer.begin_section("empty");
    return writer.publish(Record().add("label", "mine"));
  };
  back_up_sections();
  EXPECT_LT(back_up_sections().stored_bytes, kibibyte);
  const Journal journal(repository);
  EXPECT_EQ(journal.find("").details.text("label"), "mine");
  const auto snapshot = snapshot_of(journal.find(""));
  std::vector<std::string> paths;
  for_each_entry(repository, snapshot, "two",
                 [&](const archive::Entry& entry) { paths.push_back(entry.path.text()); });
  EXPECT_THAT(paths, ElementsAre("z", "a"));
  const auto z = SnapshotView(repository, journal.find("").id)
                     .read_file("two", archive::RelativePath::parse("z"), 10);
  EXPECT_EQ(base::as_text(z.value().bytes()), "two");
}

TEST_F(Backups, AreNotPublishedWithAFileThatEndsEarly) {
  Job job;
  SnapshotWriter writer(repository, options, job.context);
  writer.begin_section("files");
  archive::Batch batch;
  batch.pieces.push_back({std::make_shared<archive::Entry>(file("f", "12345").entry), 0,
                          batch.storage.append(base::as_bytes("123"))});
  const auto step = writer.accept(std::move(batch));
  step->process();
  step->place();
  step->seal();
  step->commit();
  EXPECT_THAT(error_of([&] { writer.publish({}); }).what(), HasSubstr("'f'"));
  EXPECT_TRUE(Journal(repository).backups().empty());
}

TEST_F(Backups, StayCompactAndCheapToReadWhilePagesKeepChanging) {
  constexpr std::size_t pages = 1000;
  constexpr std::size_t changed_pages = 100;
  options.pack_bytes = 1;
  std::vector members{file("table", noise(pages * page))};
  auto last = back_up(members);
  std::mt19937 random(1);
  std::uint64_t stored_bytes = 0;
  for (unsigned round = 0; round < 40; ++round) {
    for (std::size_t i = 0; i < changed_pages; ++i) ++members[0].content[random() % pages * page];
    last = back_up(members);
    stored_bytes += last.stored_bytes;
  }
  // Without refreshing, the packs would take nearly five times the table.
  EXPECT_LT(pack_bytes_of(last), 2.5 * pages * page);
  EXPECT_LT(stored_bytes, 40 * 2.2 * changed_pages * page);
  store->fetched_bytes = 0;
  EXPECT_TRUE(restore(last) == tree_of(members));
  EXPECT_LT(store->fetched_bytes, 3 * pages * page);
}

TEST_F(Backups, LetGoOfPacksWhoseFilesWereDeleted) {
  auto members = small_files(3000);
  const auto first = back_up(members);
  members.resize(300);
  back_up(members);
  const auto third = back_up(members);
  EXPECT_LT(pack_bytes_of(third), first.stored_bytes / 9);
  EXPECT_TRUE(restore(third) == tree_of(members));
  EXPECT_LT(back_up(members).stored_bytes, kibibyte);
}

TEST_F(Backups, TrustTimestampsOnlyOfTheSameLineageAndWhereTheBlocksAreThere) {
  const auto tree = scratch / "tree";
  write_file(tree + "/f", noise(100'000));
  const auto settled = std::chrono::system_clock::now() + std::chrono::milliseconds(100);
  std::this_thread::sleep_until(settled);
  const auto first = back_up_tree(tree, true);
  EXPECT_EQ(restore(back_up_tree(tree, true))["f"], noise(100'000));
  EXPECT_EQ(bytes_read, 0U);

  options.lineage = "promoted";
  back_up_tree(tree, true);
  EXPECT_EQ(bytes_read, 100'000U);

  store->remove(pack_name(snapshot_of(first).packs.begin()->first));
  EXPECT_EQ(restore(back_up_tree(tree, true))["f"], noise(100'000));
}

TEST_F(Backups, DoNotTrustAFileThatWasWrittenAfterTheLastOneStarted) {
  const auto tree = scratch / "tree";
  Job job;
  SnapshotWriter writer(repository, options, job.context);
  writer.begin_section("files");
  write_file(tree + "/f", "hot");
  archive::TreeReader reader({.directory = tree, .paths = {"."}}, job.context);
  archive::transfer(reader, writer, job.context);
  writer.publish({});
  back_up_tree(tree, true);
  EXPECT_EQ(bytes_read, 3U);
}

TEST_F(Backups, FindHashesInTablesThatDoNotFitInMemory) {
  options.pack_bytes = 1;
  const auto packs = snapshot_of(back_up({file("f", noise(8 * mebibyte))})).packs;
  ASSERT_EQ(packs.size(), 8U);
  std::map<ObjectId, PackTable> tables;
  for (const auto& [id, use] : packs) tables[id] = PackTable::load(repository, id, use.table);
  HashCache cache(repository, 512 * sizeof(base::Hash128));
  store->gets = 0;
  for (std::uint32_t block = 0; block < 128; ++block) {
    for (const auto& [id, use] : packs)
      ASSERT_EQ(cache.hash_of(id, use.table, block), tables[id].hashes[block]);
  }
  EXPECT_LE(store->gets, 8U * 5);
}

TEST(Index, RefusesWhatIsCutShortOrImpossible) {
  auto entry = file("f", "x").entry;
  entry.stamp.emplace();
  base::Buffer items;
  put_item(items, entry);
  const auto entry_bytes = items.size();
  put_item(items, repository::Run{{0, 1}, BlockPlace{.frame = {0, 100}}});
  const auto parse = [](base::Bytes bytes) {
    for (base::FieldReader fields(bytes); !fields.empty();) get_item(fields);
  };
  parse(items.bytes());
  for (std::size_t size = 1; size < items.size(); ++size) {
    if (size == entry_bytes) continue;
    EXPECT_EQ(error_of([&] { parse(items.bytes().first(size)); }).kind(), base::ErrorKind::damaged);
  }
  const BlockPlace sound{.frame = {0, 100}};
  for (const auto& run : std::vector<repository::Run>{{{0, 0}},
                                                      {{~0ULL, 5}},
                                                      {{0, 1ULL << 40U}, sound},
                                                      {{0, 1}, BlockPlace{.frame = {0, ~0U}}}}) {
    base::Buffer bytes;
    put_item(bytes, run);
    EXPECT_EQ(error_of([&] { parse(bytes.bytes()); }).kind(), base::ErrorKind::damaged);
  }
}

}  // namespace
}  // namespace barge::repository

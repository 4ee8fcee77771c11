#include <fmt/core.h>
#include <gmock/gmock.h>

#include <ranges>
#include "repository/snapshot/pack_table.h"
#include "tests/support/repositories.h"

namespace barge::repository {
namespace {

using namespace testing;
using base::mebibyte;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class BackupFaults : public ::testing::Test, public TestRepository {
 protected:
  BackupFaults() {
    options.pack_bytes = 2 * mebibyte;
    for (unsigned i = 0; i < 600; ++i) members.push_back(directory(fmt::format("d{:03}", i)));
    members.push_back(file("one", noise(3 * mebibyte, 1)));
    members.push_back(file("two", noise(3 * mebibyte, 2)));
  }

  // Fails the run at the commit of its Nth object, and of all after it.
  std::optional<Backup> back_up_until(unsigned commits) {
    store->before_commit = [commits](const std::string&) mutable {
      if (commits == 0) throw base::Error(base::ErrorKind::failed, "injected");
      --commits;
    };
    std::optional<Backup> made;
    try {
      made = back_up(members);
    } catch (const base::Error& error) {
      EXPECT_STREQ(error.what(), "injected");
    }
    store->before_commit = {};
    return made;
  }

  bool is_restored(const Backup& backup) const try {
    EXPECT_TRUE(restore(backup) == tree_of(members));
    return true;
  } catch (const base::Error& error) {
    EXPECT_EQ(error.kind(), base::ErrorKind::damaged);
    return false;
  }

  std::vector<Member> members;
};

TEST_F(BackupFaults, AFailureAtAnyObjectListsNothingAndHarmsNothing) {
  const auto first = back_up({file("one", "old")});
  std::optional<Backup> made;
  unsigned commits = 0;
  for (; !(made = back_up_until(commits)); ++commits) {
    ASSERT_EQ(Journal(repository).backups().size(), 1U);
    fs::remove_all(path_of("checkpoints"));
  }
  EXPECT_GE(commits, 8U);
  EXPECT_TRUE(is_restored(*made));
  EXPECT_EQ(restore(first), (Tree{{"one", "old"}}));
  EXPECT_TRUE(verify().objects.empty());
}

TEST_F(BackupFaults, TheNextRunReusesWhatIsStillTrue) {
  ASSERT_FALSE(back_up_until(6));
  members[600].content[5] ^= 1;
  const auto resumed = back_up(members);
  EXPECT_LT(resumed.stored_bytes, 2.2 * mebibyte);
  EXPECT_TRUE(is_restored(resumed));
  EXPECT_TRUE(verify().objects.empty());
  EXPECT_TRUE(fs::is_empty(path_of("checkpoints")));
}

TEST_F(BackupFaults, WhatAnExpiryHasNamedIsNotReusedEvenWhileItIsThere) {
  ASSERT_FALSE(back_up_until(6));
  std::vector<std::string> orphans;
  for (const auto& [id, size] : Inventory::of(repository).packs)
    orphans.push_back(pack_name(id).text());
  ASSERT_TRUE(Journal(repository).try_expire({}, orphans));
  const auto backup = back_up(members);
  for (const auto& name : orphans) fs::remove(path_of(name));
  EXPECT_TRUE(is_restored(backup));
}

TEST_F(BackupFaults, VerifyFindsEachDamageAndAgreesWithRestoreAndTheNextBackupIsWhole) {
  const auto first = back_up(members);
  const auto objects = snapshot_of(first).objects(first.id);
  ASSERT_GE(objects.size(), 5U);
  fs::copy(path_of(""), scratch / "pristine", fs::copy_options::recursive);
  for (const auto& object : {objects[0], objects[1], objects[2]}) {
    const auto size = fs::file_size(path_of(object));
    const std::vector<std::function<void()>> harms{
        [&] { flip(object, 9); }, [&] { flip(object, size / 2); }, [&] { flip(object, size - 1); },
        [&] { fs::resize_file(path_of(object), size / 2); }, [&] { fs::remove(path_of(object)); }};
    for (const auto& harm : harms) {
      SCOPED_TRACE(fmt::format("{}, harm {}", object, &harm - harms.data()));
      harm();
      const auto findings = verify();
      ASSERT_EQ(findings.objects.size(), 1U);
      EXPECT_EQ(findings.objects[0].name, object);
      EXPECT_THAT(findings.objects[0].backups, ElementsAre(first.id));
      EXPECT_EQ(findings.verdict.damaged_backups.empty(), is_restored(first));

      const auto next = back_up(members);
      EXPECT_TRUE(is_restored(next));
      EXPECT_THAT(snapshot_of(next).objects(next.id), ::testing::Not(::testing::Contains(object)));
      fs::remove_all(path_of(""));
      fs::copy(scratch / "pristine", path_of(""), fs::copy_options::recursive);
    }
  }
}

TEST_F(BackupFaults, ABackupMendsWhatItMeetsWithoutAVerifyAndMarksIt) {
  for (const std::size_t which : {0U, 1U, 4U}) {
    const auto before = back_up(members);
    const auto objects = snapshot_of(before).objects(before.id);
    const auto object = which == 4 ? objects.back() : objects[which];
    flip(object, which == 4 ? fs::file_size(path_of(object)) - 1 : 30);
    EXPECT_TRUE(is_restored(back_up(members))) << object;
    EXPECT_TRUE(Journal(repository).is_damaged(object)) << object;
  }
}

TEST_F(BackupFaults, DamageToBlocksThatABackupDoesNotUseLeavesItSound) {
  const auto first = back_up(members);
  const auto packs = snapshot_of(first).packs;
  const auto pack =
      pack_name(std::ranges::min(packs | std::views::keys, {}, &ObjectId::serial)).text();
  members[600].content.replace(0, mebibyte, noise(mebibyte, 3));
  const auto second = back_up(members);
  flip(pack, 100);
  EXPECT_TRUE(verify(Depth::quick).objects.empty());
  const auto findings = verify();
  EXPECT_THAT(findings.objects.at(0).backups, ElementsAre(first.id, second.id));
  EXPECT_THAT(findings.verdict.damaged_backups, ElementsAre(first.id));
  EXPECT_TRUE(is_restored(second));

  flip(pack, 100);
  EXPECT_TRUE(verify().objects.empty());
  const Journal journal(repository);
  EXPECT_FALSE(journal.is_damaged(pack) || journal.find(first.id).is_damaged);
}

TEST_F(BackupFaults, VerifyFindsABlockThatChangedBeforeItsChecksumWasMade) {
  const auto backup = back_up({file("f", noise(5000))});
  const auto [id, use] = *snapshot_of(backup).packs.begin();
  const auto table = PackTable::load(repository, id, use.table);
  store->remove(pack_name(id));
  auto forged = repository.writer(pack_name(id));
  forged.append(Frame::of(base::as_bytes(noise(5000, 2))), Secrecy::content);
  forged.append(Frame::of(table.encode().bytes()), Secrecy::metadata, FramePlace::last);
  ASSERT_TRUE(forged.commit());
  const auto findings = verify();
  EXPECT_THAT(findings.objects.at(0).problem, HasSubstr("does not match its hash"));
  EXPECT_THAT(findings.verdict.damaged_backups, ElementsAre(backup.id));
}

}  // namespace
}  // namespace barge::repository

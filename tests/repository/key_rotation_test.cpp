#include "repository/keys/key_rotation.h"

#include <gmock/gmock.h>

#include "base/damage.h"
#include "repository/keys/key_objects.h"
#include "repository/keys/signature.h"
#include "repository/repair/vital_copies.h"
#include "tests/support/repositories.h"

namespace barge::repository {
namespace {

using namespace testing;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using transport::ObjectName;

class KeyRotation : public ::testing::Test, public TestRepository {
 protected:
  KeyRotation() : TestRepository(Key::generate()) { repository.claim_for({}); }

  Repository open(const Key& with) const { return {store, "repo", with}; }
  Key rotate() {
    auto next = Key::generate();
    rotate_key(repository, next);
    repository = open(next);
    return next;
  }

  std::vector<Member> members{file("table", noise(100'000))};
};

TEST_F(KeyRotation, TheNewestKeyOpensEverythingAndEachOldKeyNothingLater) {
  std::vector keys{*key};
  std::vector backups{back_up(members)};
  for (int count = 0; count < 3; ++count) {
    keys.push_back(rotate());
    repository = open(keys.back().write_only());
    backups.push_back(back_up(members));
    EXPECT_GT(backups.back().stored_bytes, 100'000U);
    EXPECT_LT(back_up(members).stored_bytes, 5000U);
    repository = open(keys.back());
  }
  EXPECT_TRUE(verify().objects.empty());
  for (std::size_t used = 0; used < keys.size(); ++used) {
    repository = open(keys[used]);
    EXPECT_EQ(repository.has_former_key(), used + 1 < keys.size());
    EXPECT_EQ(open(keys[used].write_only()).has_former_key(), used + 1 < keys.size());
    EXPECT_EQ(Journal(repository).backups().size(), 1 + 2 * used);
    for (std::size_t made = 0; made < backups.size(); ++made) {
      const auto problem =
          base::damage_in([&] { EXPECT_TRUE(restore(backups[made]) == tree_of(members)); });
      EXPECT_EQ(problem.has_value(), made > used) << used << ' ' << made;
    }
  }
}

TEST_F(KeyRotation, AWriterWithTheOldKeyIsToldEvenIfItOpenedTheRepositoryBefore) {
  const auto early = open(key->write_only());
  rotate();
  back_up(members);
  EXPECT_THAT(error_of([&] { early.check_still_there(); }).what(), HasSubstr("was replaced"));
  EXPECT_THAT(error_of([&] { const Journal journal(early); }).what(), HasSubstr("was replaced"));
  EXPECT_THAT(error_of([&] { open(*key).put_record(ObjectName("x"), {}); }).what(),
              HasSubstr("was replaced"));
  EXPECT_THAT(error_of([&] { rotate_key(open(*key), Key::generate()); }).what(),
              HasSubstr("was replaced"));
}

TEST_F(KeyRotation, AFailureAtEitherCopyLeavesExactlyOneKeyCurrent) {
  const auto backup = back_up(members);
  const auto next = Key::generate();
  for (const auto* const copy : {".1", ".2"}) {
    store->before_commit = [&](const std::string& name) {
      if (name.ends_with(copy)) base::throw_failure("injected");
    };
    EXPECT_STREQ(error_of([&] { rotate_key(repository, next); }).what(), "injected");
    EXPECT_EQ(open(*key).has_former_key(), copy[1] == '2');
  }
  store->before_commit = {};
  repository = open(next);
  EXPECT_TRUE(restore(backup) == tree_of(members));
  EXPECT_THAT(restore_copies(repository), ElementsAre("keys/000001.2"));
}

TEST_F(KeyRotation, NoReaderAcceptsARotationThatTheFullKeyHasNotSigned) {
  const auto backup = back_up(members);
  const auto forger = Key::generate();
  const auto forged_key = Key::generate();
  EXPECT_THAT(error_of([&] { rotate_key(open(key->write_only()), forged_key); }).what(),
              HasSubstr("write-only"));
  // The forger knows the real write-only key, and signs with a full key of its own.
  auto forged = KeyRing(forger, repository.id()).rotate_to(forged_key, 1, base::now());
  const Cipher cipher(forged_key, repository.id());
  forged.write_only_keys = base::as_text(
      cipher
          .encrypt(base::Record().add("key", key->write_only().text()).encode().bytes(),
                   Secrecy::metadata, {}, base::as_bytes("former keys"))
          .bytes());
  const auto plant = [&](std::uint64_t slot, const Rotation& rotation) {
    const auto name = rotation_names(slot)[0];
    ASSERT_TRUE(write_rotation(store->put(name), name, rotation, false));
  };
  plant(1, forged);
  EXPECT_FALSE(open(*key).has_former_key());
  EXPECT_FALSE(open(key->write_only()).has_former_key());
  for (const auto& tried : {forged_key, forged_key.write_only()})
    EXPECT_THAT(error_of([&] { open(tried); }).what(), HasSubstr("wrong key"));

  // The forgery does not block a real rotation, and a replay of that rotation hides no later one.
  const auto second = rotate();
  const auto replayed = repository.keys()->rotation();
  rotate();
  plant(9, replayed);
  EXPECT_TRUE(open(second).has_former_key());
  EXPECT_TRUE(restore(backup) == tree_of(members));
}

TEST_F(KeyRotation, ASnapshotGivesBackTheIdentityAndTheRotation) {
  const auto backup = back_up(members);
  const auto next = rotate();
  back_up(members);
  for (const auto* const name : {"keys", "barge-repository", "barge-repository.2"})
    fs::remove_all(path_of(name));
  EXPECT_THAT(rebuild_identity(store, "repo", next),
              ElementsAre("barge-repository", "keys/000001.1"));
  repository = open(next);
  EXPECT_TRUE(restore(backup) == tree_of(members));
}

TEST(Signature, HoldsOnlyForItsKeyItsMessageAndItsBytes) {
  for (int round = 0; round < 20; ++round) {
    const auto key = Key::generate();
    const auto signature = sign(key, "message");
    EXPECT_TRUE(is_signed_by(key.write_only(), "message", signature));
    EXPECT_FALSE(is_signed_by(key, "massage", signature));
    EXPECT_FALSE(is_signed_by(Key::generate(), "message", signature));
    for (auto i = static_cast<std::size_t>(round); i < signature.size(); i += 20) {
      auto flipped = signature;
      flipped[i] ^= 1;
      EXPECT_FALSE(is_signed_by(key, "message", flipped)) << i;
    }
  }
}

}  // namespace
}  // namespace barge::repository

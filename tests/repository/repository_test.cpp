#include "repository/repository.h"

#include <gmock/gmock.h>

#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "transport/store/local/local_store.h"

namespace barge::repository {
namespace {

using namespace testing;
using base::ErrorKind;
using ::testing::AllOf;
using ::testing::HasSubstr;
using transport::ObjectName;

class NewRepository : public ::testing::Test {
 protected:
  Repository open() const { return {store, "repo"}; }

  Scratch scratch;
  base::Cancellation cancellation;
  std::shared_ptr<transport::Store> store =
      std::make_shared<transport::LocalStore>(scratch / "a/repo", cancellation);
  bool created = Repository::create(store, "repo", {}, false);
};

TEST_F(NewRepository, KeepsItsIdentityWhenMadeAgain) {
  const auto id = open().id();
  EXPECT_TRUE(created);
  EXPECT_FALSE(Repository::create(store, "repo"));
  EXPECT_EQ(open().id(), id);
}

TEST_F(NewRepository, IsNotMadeAmongOtherFiles) {
  const auto above = std::make_shared<transport::LocalStore>(scratch.path(), cancellation);
  EXPECT_THAT(error_of([&] { Repository::create(above, "x"); }).what(), HasSubstr("not empty"));
}

TEST_F(NewRepository, BelongsToItsFirstSubject) {
  open().claim_for({111, base::mebibyte});
  open().claim_for({111, base::mebibyte});
  const auto error = error_of([&] { open().claim_for({222, base::mebibyte}); });
  EXPECT_EQ(error.kind(), ErrorKind::usage);
  EXPECT_THAT(error.what(), AllOf(HasSubstr("111"), HasSubstr("222")));
  EXPECT_THAT(error_of([&] { open().claim_for({}); }).what(), HasSubstr("plain directories"));
}

TEST_F(NewRepository, NoticesAnyCutFlipOrRenaming) {
  const auto repository = open();
  const auto content = std::string(base::mebibyte, 'a') + noise(50);
  ASSERT_TRUE(repository.put(ObjectName("x"), base::as_bytes(content), Secrecy::content));
  EXPECT_TRUE(base::as_text(repository.get(ObjectName("x"), content.size())->bytes()) == content);

  const auto stored = read_file(scratch / "a/repo/x");
  const auto expect_damage = [&](const std::string& name, const std::string& bytes) {
    write_file(scratch / ("a/repo/" + name), bytes);
    EXPECT_EQ(error_of([&] { repository.get(ObjectName(name), content.size()); }).kind(),
              ErrorKind::damaged);
  };
  expect_damage("y", stored);
  write_file(scratch / "a/repo/x", stored + '\0');
  EXPECT_EQ(repository.get(ObjectName("x"), content.size())->size(), content.size());
  EXPECT_THAT(repository.objects().healed(), ::testing::ElementsAre("x"));
  for (std::size_t i = 0; i < stored.size(); ++i) {
    auto flipped = stored;
    flipped[i] ^= 1;
    expect_damage("x", flipped);
    expect_damage("x", stored.substr(0, i));
  }
}

TEST_F(NewRepository, OpensWithEitherCopyOfItsIdentity) {
  const auto seed = open().hash_seed();
  auto identity = read_file(scratch / "a/repo/barge-repository");
  identity[identity.find("seed=") + 5] ^= 1;
  write_file(scratch / "a/repo/barge-repository", identity);
  EXPECT_EQ(open().hash_seed(), seed);
  EXPECT_THAT(open().objects().healed(), ::testing::ElementsAre("barge-repository"));
  write_file(scratch / "a/repo/barge-repository.2", identity);
  EXPECT_EQ(error_of([&] { open(); }).kind(), ErrorKind::damaged);
}

}  // namespace
}  // namespace barge::repository

// What every store promises.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <mutex>

#include "base/environment.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/transport/peers.h"
#include "tests/transport/stores.h"
#include "transport/store/local/local_store.h"
#include "transport/store/registry.h"
#include "transport/store/remote/remote_store.h"
#include "transport/store/remote/retrying_store.h"

namespace barge::transport {
namespace {

using namespace testing;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class StoreThatIs : public ::testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Store> open(const std::string& path) {
    const auto& kind = GetParam();
    if (kind == "local") return find_store(path, {})->open(cancellation_);
    if (const auto* const scheme = scheme_of_bucket()) {
      const auto* const bucket = path == scratch.path() ? "tests" : "missing";
      return find_store(fmt::format("{}://{}/a b+é{}", scheme, bucket, path),
                        {.cloud = {credentials_file()}})
          ->open(cancellation_);
    }
    if (kind == "retrying")
      return std::make_unique<RetryingStore>(std::make_unique<LocalStore>(path, cancellation_),
                                             cancellation_);
    if (kind == "served_back")
      return std::make_unique<RemoteStore>([this] { return pair_.server; }, path, cancellation_);
    auto options = test_ssh(kind.ends_with("openssh") ? SshKind::openssh : SshKind::builtin);
    if (kind == "striped") options.connections = 3;
    const auto location =
        kind.starts_with("sftp") ? "sftp://" + test_host.name : test_host.name + ':';
    return find_store(location + path, {options})->open(cancellation_);
  }

  static const char* scheme_of_bucket() {
    const auto& kind = GetParam();
    return kind == "s3" || kind == "garage" ? "s3"
           : kind == "azure"                ? "az"
           : kind == "google"               ? "gs"
                                            : nullptr;
  }
  static std::string credentials_file() {
    return base::environment_variable("TEST_CREDENTIALS") + '/' + GetParam();
  }

  void SetUp() override {
    if (scheme_of_bucket() != nullptr && !fs::exists(credentials_file()))
      GTEST_SKIP() << "the server is not installed";
    store = open(scratch.path());
  }

  Scratch scratch;

 private:
  base::Cancellation cancellation_;
  ConnectedPair pair_{{}, serving(Access::full)};

 protected:
  std::unique_ptr<Store> store;
};

TEST_P(StoreThatIs, GivesBackAnyRangeOfWhatWasPut) {
  const auto big = noise(18 * base::mebibyte + 5);
  ASSERT_TRUE(put(*store, "a/b/big", big) && put(*store, "empty", ""));
  EXPECT_TRUE(get(*store, "a/b/big") == big);
  EXPECT_EQ(get(*store, "a/b/big", {big.size() - 3, 100}), big.substr(big.size() - 3));
  EXPECT_EQ(get(*store, "a/b/big", {big.size() + 1, 100}), "");
  EXPECT_EQ(get(*store, "a/b/big", {big.size(), 100}), "");
  EXPECT_EQ(get(*store, "empty"), "");
  EXPECT_EQ(get(*store, "a/missing/x"), std::nullopt);
  EXPECT_THAT(error_of([&] { get(*store, "empty", {0, largest_get_bytes + 1}); }).what(),
              HasSubstr("past the limit"));
}

TEST_P(StoreThatIs, TellsWhenItReceivedAnObject) {
  // Stores round down to seconds, and a file system's clock lags by a tick.
  const auto before = base::now() - std::chrono::seconds(2);
  ASSERT_TRUE(put(*store, "a/object", "content"));
  const auto received = store->time_of_receipt(ObjectName("a/object")).value();
  EXPECT_TRUE(before <= received && received <= base::now());
  EXPECT_EQ(store->time_of_receipt(ObjectName("a/missing")), std::nullopt);
}

TEST_P(StoreThatIs, LetsExactlyOneOfManyWritersWinOrSaysThatItCannot) {
  ASSERT_EQ(store->has_conditional_writes(), GetParam() != "garage");
  // Without conditional writes, the writers must take turns.
  const auto launch = store->has_conditional_writes() ? std::launch::async : std::launch::deferred;
  std::latch ready(store->has_conditional_writes() ? 8 : 0);
  std::vector<std::future<bool>> writers;
  for (int i = 0; i < 8; ++i) {
    // Each writer has its own connection, once it has made its first request.
    writers.push_back(std::async(launch, [&, i] {
      const auto own = open(scratch.path());
      {
        static std::mutex logging_in;
        const std::lock_guard lock(logging_in);
        EXPECT_NO_THROW(get(*own, "journal/0"); own->has_conditional_writes());
      }
      if (launch == std::launch::async) ready.arrive_and_wait();
      return put(*own, "journal/1", std::to_string(i));
    }));
  }
  std::vector<std::string> winners;
  for (std::size_t i = 0; i < writers.size(); ++i) {
    if (writers[i].get()) winners.push_back(std::to_string(i));
  }
  EXPECT_THAT(winners, ElementsAre(get(*store, "journal/1").value()));
}

TEST_P(StoreThatIs, ReplacesAnObjectOnlyWhenTheReplacementIsWhole) {
  ASSERT_TRUE(put(*store, "a/object", "old"));
  for (const auto& content : {std::string("new"), noise(9 * base::mebibyte)}) {
    const auto before = get(*store, "a/object");
    const auto upload = store->replace(ObjectName("a/object"));
    upload->write(base::as_bytes(content));
    EXPECT_EQ(get(*store, "a/object"), before);
    EXPECT_TRUE(upload->commit());
    EXPECT_TRUE(get(*store, "a/object") == content);
  }
}

TEST_P(StoreThatIs, KeepsALargeObjectThatWasThereFirst) {
  const auto first = noise(9 * base::mebibyte);
  ASSERT_TRUE(put(*store, "big", first));
  EXPECT_FALSE(put(*store, "big", first + "more"));
  EXPECT_THAT(list(*store, ""), ElementsAre("big:9437184"));
}

TEST_P(StoreThatIs, ShowsNothingOfAnUploadThatIsNotCommitted) {
  store->put(ObjectName("abandoned"))->write(base::as_bytes("x"));
  const auto open_upload = store->put(ObjectName("open"));
  open_upload->write(base::as_bytes("x"));
  EXPECT_THAT(list(*store, ""), ElementsAre());
  EXPECT_EQ(contents_of(scratch.path()), Tree());
}

TEST_P(StoreThatIs, ShowsAnObjectOnlyAfterItsTurn) {
  const auto content = noise(2 * base::mebibyte);
  const auto commit_after = [&](const char* name, const std::function<void()>& wait) {
    const auto upload = store->put(ObjectName(name));
    upload->write(base::as_bytes(content));
    return upload->commit_after(wait);
  };
  // MinIO would make a read wait for the upload, so the test lists.
  std::vector<std::size_t> seen;
  const auto other = open(scratch.path());
  EXPECT_TRUE(commit_after("a/first", [&] { seen.push_back(list(*other, "a/").size()); }));
  EXPECT_THAT(seen, ::testing::ElementsAre(0));
  EXPECT_TRUE(get(*store, "a/first") == content);
  const auto refuse = [] { throw base::Error(base::ErrorKind::cancelled, "no turn"); };
  EXPECT_STREQ(error_of([&] { commit_after("a/second", refuse); }).what(), "no turn");
  EXPECT_EQ(get(*store, "a/second"), std::nullopt);
}

TEST_P(StoreThatIs, ListsByPrefixInOrderAndRemoves) {
  for (const auto* name : {"wal0", "wal/2/x", "wal/10", "wal-a", "pack"})
    ASSERT_TRUE(put(*store, name, name));
  EXPECT_THAT(list(*store, "wal"), ElementsAre("wal-a:5", "wal/10:6", "wal/2/x:7", "wal0:4"));
  EXPECT_THAT(list(*store, "none/"), ElementsAre());
  for (const auto* name : {"wal/10", "wal/10", "none/x"}) store->remove(ObjectName(name));
  EXPECT_THAT(list(*store, "wal/"), ElementsAre("wal/2/x:7"));
}

TEST_P(StoreThatIs, ListsWhatComesAfterAName) {
  for (const auto* name : {"a/1/x", "a/2-", "a/2/x", "a/2/y", "a/3", "b"})
    ASSERT_TRUE(put(*store, name, ""));
  std::vector<std::string> names;
  store->list_after("a/", "a/2/x",
                    [&](const ObjectName& name, std::uint64_t) { names.push_back(name.text()); });
  EXPECT_THAT(names, ElementsAre("a/2/y", "a/3"));
}

TEST_P(StoreThatIs, HasOneLockThatNamesItsHolder) {
  const auto other = open(scratch.path());
  auto lock = store->lock("backup 7");
  const auto error = error_of([&] { other->lock("expire"); });
  EXPECT_EQ(error.kind(), base::ErrorKind::locked);
  EXPECT_THAT(error.what(), HasSubstr("locked by backup 7"));
  EXPECT_THAT(list(*store, ""), ElementsAre());
  lock.reset();
  EXPECT_NE(other->lock("expire"), nullptr);
}

TEST_P(StoreThatIs, IsNotTakenForEmptyWhenItIsMissing) {
  const auto missing = open(scratch / "not-mounted");
  EXPECT_THROW(get(*missing, "x"), base::Error);
  EXPECT_THROW(list(*missing, ""), base::Error);
  EXPECT_THROW(put(*missing, "x", "x"), base::Error);
}

INSTANTIATE_TEST_SUITE_P(Each, StoreThatIs,
                         ::testing::Values("local", "retrying", "served_back", "builtin", "openssh",
                                           "striped", "s3", "garage", "azure", "google",
                                           "sftp_builtin", "sftp_openssh"),
                         [](const auto& each) { return each.param; });

TEST(SftpStore, ListsMoreThanAPageInOrder) {
  const Scratch scratch;
  const base::Cancellation cancellation;
  std::vector<std::string> expected;
  write_file(scratch / ".seed", "");
  for (int directory = 10; directory < 55; ++directory) {
    fs::create_directories(scratch / fmt::format("wal/{}", directory));
    expected.push_back(fmt::format("wal/{}-before", directory));
    for (int file = 100; file < 600; ++file)
      expected.push_back(fmt::format("wal/{}/{}", directory, file));
  }
  for (auto& name : expected) {
    fs::create_hard_link(scratch / ".seed", scratch / name);
    name += ":0";
  }
  const auto store =
      find_store("sftp://db1" + scratch.path().native(), {test_ssh(SshKind::builtin)})
          ->open(cancellation);
  EXPECT_TRUE(list(*store, "") == expected);
}

TEST(ObjectName, CannotLeaveItsStoreOrHide) {
  for (const auto* text : {"", "/a", "a/", "a//b", "../a", "a/../b", ".lock", "a b", "é"})
    EXPECT_FALSE(ObjectName::is_valid(text)) << text;
}

}  // namespace
}  // namespace barge::transport

// What every store promises.

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/file.h>

#include <future>

#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/page_cache.h"
#include "tests/transport/peers.h"
#include "transport/store/local/local_store.h"
#include "transport/store/registry.h"
#include "transport/store/remote/remote_store.h"
#include "transport/store/remote/retrying_store.h"

namespace barge::transport {
namespace {

using namespace testing;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

bool put(Store& store, const std::string& name, std::string_view content) {
  const auto upload = store.put(ObjectName(name));
  upload->write(base::as_bytes(content.substr(0, content.size() / 2)));
  upload->write(base::as_bytes(content.substr(content.size() / 2)));
  return upload->commit();
}

std::optional<std::string> get(Store& store, const std::string& name,
                               base::Extent range = {0, largest_get_bytes}) {
  const auto bytes = store.get(ObjectName(name), range);
  return bytes ? std::optional(std::string(base::as_text(bytes->bytes()))) : std::nullopt;
}

std::vector<std::string> list(Store& store, const std::string& prefix) {
  std::vector<std::string> found;
  store.list(prefix, [&](const ObjectName& name, std::uint64_t size) {
    found.push_back(name.text() + ":" + std::to_string(size));
  });
  return found;
}

Handlers serving(Access access, const Sandbox& sandbox = {}) {
  Handlers handlers;
  serve_stores(
      handlers,
      [=](const std::string& path, const base::Cancellation& cancellation) {
        return std::make_shared<LocalStore>(path, cancellation, sandbox);
      },
      access);
  return handlers;
}

class StoreThatIs : public ::testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Store> open(const std::string& path) {
    const auto& kind = GetParam();
    if (kind == "local") return find_store(path, {})->open(cancellation_);
    if (kind == "s3") {
      const auto* const bucket = path == scratch.path() ? "tests" : "missing";
      return find_store(fmt::format("s3://{}/a b+é{}", bucket, path), {})->open(cancellation_);
    }
    if (kind == "retrying")
      return std::make_unique<RetryingStore>(std::make_unique<LocalStore>(path, cancellation_),
                                             cancellation_);
    if (kind == "served_back")
      return std::make_unique<RemoteStore>([this] { return pair_.server; }, path, cancellation_);
    auto options = test_ssh(kind == "openssh" ? SshKind::openssh : SshKind::builtin);
    options.connections = kind == "striped" ? 3 : 1;
    return find_store(test_host.name + ':' + path, {options})->open(cancellation_);
  }

  void SetUp() override {
    if (GetParam() == "s3" && ::secure_getenv("AWS_ENDPOINT_URL") == nullptr)
      GTEST_SKIP() << "MinIO is not installed";
  }

  Scratch scratch;

 private:
  base::Cancellation cancellation_;
  ConnectedPair pair_{{}, serving(Access::full)};

 protected:
  std::unique_ptr<Store> store = open(scratch.path());
};

TEST_P(StoreThatIs, GivesBackAnyRangeOfWhatWasPut) {
  const auto big = noise(9 * base::mebibyte + 5);
  ASSERT_TRUE(put(*store, "a/b/big", big) && put(*store, "empty", ""));
  EXPECT_TRUE(get(*store, "a/b/big") == big);
  EXPECT_EQ(get(*store, "a/b/big", {big.size() - 3, 100}), big.substr(big.size() - 3));
  EXPECT_EQ(get(*store, "a/b/big", {big.size() + 1, 100}), "");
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

TEST_P(StoreThatIs, LetsExactlyOneOfManyWritersWin) {
  std::vector<std::future<bool>> writers;
  for (int i = 0; i < 8; ++i)
    writers.push_back(std::async(std::launch::async,
                                 [&, i] { return put(*store, "journal/1", std::to_string(i)); }));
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
                                           "striped", "s3"));

// A store that has been locked before, and a copy of it as `cp -al` makes one.
class HardLinkedStores : public ::testing::Test {
 protected:
  HardLinkedStores() {
    original.create();
    copy.create();
    original.lock("earlier");
  }
  void link(const std::string& name = ".lock") const {
    fs::remove(scratch / ("copy/" + name));
    fs::create_hard_link(scratch / ("original/" + name), scratch / ("copy/" + name));
  }
  static std::string refusal_of(Store& store) {
    const auto error = error_of([&] { store.lock("third"); });
    EXPECT_EQ(error.kind(), base::ErrorKind::locked);
    return error.what();
  }

  Scratch scratch;
  base::Cancellation cancellation;
  LocalStore original{scratch / "original", cancellation};
  LocalStore copy{scratch / "copy", cancellation};
};

TEST_F(HardLinkedStores, HaveALockEachAndLeaveTheSharedFileAlone) {
  link();
  fs::create_hard_link(scratch / "original/.lock", scratch / "witness");
  const auto before = read_file(scratch / "witness");
  const auto first = original.lock("first");
  const auto second = copy.lock("second");
  EXPECT_THAT(refusal_of(original), EndsWith("locked by first"));
  EXPECT_THAT(refusal_of(copy), EndsWith("locked by second"));
  EXPECT_EQ(read_file(scratch / "witness"), before);
}

TEST_F(HardLinkedStores, ALockThatWasHeldDuringTheCopyHoldsOnlyTheOriginal) {
  auto first = original.lock("first");
  link();
  EXPECT_THAT(refusal_of(original), EndsWith("locked by first"));
  const auto second = copy.lock("second");
  EXPECT_THAT(refusal_of(original), EndsWith("locked by first"));
  first.reset();
  EXPECT_NE(original.lock("next"), nullptr);
}

TEST_F(HardLinkedStores, AHolderOfAnEarlierReleaseHoldsBoth) {
  write_file(scratch / "original/.lock", "old");
  const auto held = base::open_file(scratch / "original/.lock", O_RDWR);
  ASSERT_EQ(::flock(held.get(), LOCK_EX), 0);
  link();
  EXPECT_THAT(refusal_of(original), EndsWith("locked by old"));
  EXPECT_THAT(refusal_of(copy), EndsWith("locked by old"));
}

TEST_F(HardLinkedStores, AReplacementThatWasInterruptedIsFinished) {
  write_file(scratch / "original/.lock-new", "");
  link();
  link(".lock-new");
  const auto first = original.lock("first");
  const auto second = copy.lock("second");
  EXPECT_THAT(refusal_of(original), EndsWith("locked by first"));
  EXPECT_THAT(refusal_of(copy), EndsWith("locked by second"));
  EXPECT_FALSE(fs::exists(scratch / "original/.lock-new"));
  EXPECT_FALSE(fs::exists(scratch / "copy/.lock-new"));
}

TEST_F(HardLinkedStores, RunsThatRaceNeverHoldOneStoreTogether) {
  const auto try_lock = [](LocalStore* store) -> std::unique_ptr<StoreLock> {
    try {
      return store->lock("racer");
    } catch (const base::Error& error) {
      EXPECT_EQ(error.kind(), base::ErrorKind::locked) << error.what();
      return nullptr;
    }
  };
  for (int round = 0; round < 100; ++round) {
    link();
    std::vector<std::future<std::unique_ptr<StoreLock>>> runs;
    for (auto* store : {&original, &copy, &original, &copy, &original, &copy})
      runs.push_back(std::async(std::launch::async, try_lock, store));
    std::vector<std::unique_ptr<StoreLock>> locks;
    std::array<int, 2> holders{};
    for (std::size_t i = 0; i < runs.size(); ++i)
      if (locks.emplace_back(runs[i].get())) ++holders.at(i % 2);
    ASSERT_THAT(holders, ::testing::Each(::testing::Le(1))) << "round " << round;
  }
}

TEST(LocalStore, LeavesThePageCacheAsItWasAfterAPassOverAnObject) {
  const Scratch scratch;
  const base::Cancellation cancellation;
  LocalStore store(scratch.path(), cancellation);
  constexpr auto step = base::mebibyte + 77;
  const auto content = noise(3 * step);
  put(store, "pack", content);
  cache_only(scratch / "pack", {2 * base::mebibyte, 65'536});
  const auto before = cached_pages(scratch / "pack");
  ASSERT_THAT(before, HasSubstr(".c"));

  for (std::uint64_t offset = 0; offset < content.size(); offset += step) {
    const auto bytes = store.get_once(ObjectName("pack"), {offset, step});
    EXPECT_TRUE(bytes && base::as_text(bytes->bytes()) == content.substr(offset, step));
  }
  EXPECT_EQ(cached_pages(scratch / "pack"), before);
}

TEST(ObjectName, CannotLeaveItsStoreOrHide) {
  for (const auto* text : {"", "/a", "a/", "a//b", "../a", "a/../b", ".lock", "a b", "é"})
    EXPECT_FALSE(ObjectName::is_valid(text)) << text;
}

class ServedStore : public ::testing::Test {
 protected:
  ServedStore() {
    write_file(scratch / "root/store/old", "old");
    write_file(scratch / "outside/secret", "secret");
  }
  Store& open(Access access, const std::string& path) {
    store_.reset();
    pair_.emplace(serving(access, Sandbox(scratch / "root")));
    return store_.emplace([this] { return pair_->client; }, path, cancellation_);
  }

  Scratch scratch;

 private:
  base::Cancellation cancellation_;
  std::optional<ConnectedPair> pair_;
  std::optional<RemoteStore> store_;
};

TEST_F(ServedStore, AppendOnlyAddsAndLocksButNeitherReplacesNorRemoves) {
  auto& store = open(Access::append_only, scratch / "root/store");
  EXPECT_TRUE(put(store, "new", "new"));
  EXPECT_FALSE(put(store, "old", "changed"));
  EXPECT_THAT(error_of([&] { store.remove(ObjectName("old")); }).what(), HasSubstr("append-only"));
  EXPECT_NE(store.lock("first"), nullptr);
  EXPECT_NE(store.lock("second"), nullptr);
  EXPECT_EQ(get(store, "old"), "old");
}

TEST_F(ServedStore, ReadOnlyOnlyReads) {
  auto& store = open(Access::read_only, "store");
  EXPECT_THAT(error_of([&] { put(store, "new", "new"); }).what(), HasSubstr("read-only"));
  EXPECT_THAT(error_of([&] { store.lock("me"); }).what(), HasSubstr("read-only"));
  EXPECT_THAT(list(store, ""), ElementsAre("old:3"));
}

TEST_F(ServedStore, NoPathOrSymlinkLeadsOutOfTheRoot) {
  for (const auto* link : {"root/door", "root/store/door"})
    fs::create_symlink(scratch / "outside", scratch / link);
  for (const auto* link : {"root/store/secret", "root/store/.lock"})
    fs::create_symlink(scratch / "outside/secret", scratch / link);
  for (const auto& path : {std::string("../outside"),
                           scratch / "outside",
                           scratch / "root/../outside",
                           {"door"},
                           {"store"}}) {
    EXPECT_THAT(error_of([&] { get(open(Access::full, path), "secret"); }).what(),
                HasSubstr("--root"))
        << path;
  }
  auto& store = open(Access::full, "store");
  EXPECT_THROW(put(store, "door/new", "x"), base::Error);
  EXPECT_THROW(store.remove(ObjectName("door/secret")), base::Error);
  EXPECT_THROW(list(store, "../../outside/"), base::Error);
  EXPECT_THROW(store.lock("overwritten"), base::Error);
  EXPECT_THAT(list(store, ""), ElementsAre("old:3"));
  EXPECT_EQ(contents_of(scratch / "outside"), (Tree{{"secret", "secret"}}));
}

// Loses the connection at chosen steps. Each write, commit and listed name is one.
class FlakyStore : public LocalStore {
 public:
  FlakyStore(const std::string& path, const base::Cancellation& cancellation,
             std::function<bool(int)> fails)
      : LocalStore(path, cancellation), fails_(std::move(fails)) {}

  std::unique_ptr<Upload> put(const ObjectName& name) override {
    return std::make_unique<FlakyUpload>(*this, LocalStore::put(name));
  }
  void list_after(const std::string& prefix, const std::string& after,
                  const Visitor& visit) override {
    LocalStore::list_after(prefix, after, [&](const ObjectName& name, std::uint64_t size) {
      step();
      visit(name, size);
    });
  }

 private:
  struct FlakyUpload : Upload {
    FlakyUpload(FlakyStore& owner, std::unique_ptr<Upload> inner)
        : store(owner), upload(std::move(inner)) {}
    void write(base::Bytes bytes) override {
      upload->write(bytes);
      store.step();
    }
    bool commit() override {
      const bool stored = upload->commit();
      store.step();  // Only the answer is lost.
      return stored;
    }
    FlakyStore& store;
    std::unique_ptr<Upload> upload;
  };

  void step() {
    if (fails_(steps_++)) throw base::Error(base::ErrorKind::unreachable, "lost");
  }

  std::function<bool(int)> fails_;
  int steps_ = 0;
};

RetryingStore flaky(const Scratch& scratch, const base::Cancellation& cancellation,
                    std::function<bool(int)> fails) {
  return {std::make_unique<FlakyStore>(scratch.path(), cancellation, std::move(fails)),
          cancellation,
          {3, std::chrono::milliseconds(0)}};
}

TEST(RetryingStore, HidesALossAtAnyStep) {
  const base::Cancellation cancellation;
  const auto content = noise(3 * base::mebibyte);
  for (int failing = 0; failing < 11; ++failing) {
    const Scratch scratch;
    auto store = flaky(scratch, cancellation, [=](int step) { return step == failing; });
    EXPECT_TRUE(put(store, "a", content)) << failing;
    EXPECT_FALSE(put(store, "a", content.substr(0, 1000))) << failing;
    EXPECT_TRUE(put(store, "b", "b")) << failing;
    EXPECT_THAT(list(store, ""), ElementsAre("a:3145728", "b:1"));
    EXPECT_TRUE(get(store, "a") == content);
  }
}

TEST(RetryingStore, GivesUpAfterItsAttempts) {
  const base::Cancellation cancellation;
  const Scratch scratch;
  int attempts = 0;
  auto store = flaky(scratch, cancellation, [&](int) { return ++attempts > 0; });
  EXPECT_EQ(error_of([&] { put(store, "a", "aa"); }).kind(), base::ErrorKind::unreachable);
  EXPECT_EQ(attempts, 3);
}

TEST(RemoteStore, ConnectsAgainAfterALoss) {
  const base::Cancellation cancellation;
  const Scratch scratch;
  std::optional<ConnectedPair> pair;
  const auto connect = [&] { return pair.emplace(serving(Access::full)).client; };
  RetryingStore store(std::make_unique<RemoteStore>(connect, scratch.path(), cancellation),
                      cancellation, {3, std::chrono::milliseconds(0)});
  const auto upload = store.put(ObjectName("a"));
  upload->write(base::as_bytes("before "));
  pair->server.reset();
  upload->write(base::as_bytes("after"));
  EXPECT_TRUE(upload->commit());
  EXPECT_EQ(get(store, "a"), "before after");
}

}  // namespace
}  // namespace barge::transport

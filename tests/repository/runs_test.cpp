#include "repository/runs.h"

#include <gmock/gmock.h>

#include "base/file.h"
#include "repository/run_recorder.h"
#include "tests/support/memory_store.h"

namespace barge::repository {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

class CountingRunStore : public testing::MemoryStore {
 public:
  void list_after(const std::string& prefix, const std::string& after,
                  const Visitor& visit) override {
    MemoryStore::list_after(prefix, after, [&](const ObjectName& name, std::uint64_t size) {
      ++listed;
      visit(name, size);
    });
    if (after_listing) std::exchange(after_listing, nullptr)();
  }
  std::optional<base::Buffer> get(const ObjectName& name, base::Extent range) override {
    ++gets;
    return MemoryStore::get(name, range);
  }
  void remove(const ObjectName& name) override {
    if (appends_only) base::throw_failure("this store only appends");
    MemoryStore::remove(name);
  }

  bool appends_only = false;
  std::function<void()> after_listing;
  std::atomic<std::size_t> listed = 0;
  std::atomic<std::size_t> gets = 0;
};

class RunRecords : public ::testing::Test {
 protected:
  Repository create() {
    Repository::create(store, "repo", {}, false);
    return {store, "repo"};
  }

  void run(const std::string& command, RunState state = RunState::ok,
           base::Time time = base::now()) {
    const RunRecord record{.command = command, .state = state, .started = time, .finished = time};
    RunRecorder(repository, record, [](RunRecord&) {}).finish(record, *store);
  }

  // Stores the parts of a run on another host.
  ListedRun add(const std::string& command, std::uint64_t number,
                std::initializer_list<RunPart> parts, base::Time time = base::now()) {
    ListedRun listed{command, number, time, base::random_hex()};
    for (const auto part : parts)
      repository.put_record(listed.name_of(part), base::to_record(RunRecord{.finished = time}));
    return listed;
  }

  std::size_t count_objects(const std::string& prefix) {
    std::size_t count = 0;
    store->MemoryStore::list_after(prefix, "", [&](const auto&, std::uint64_t) { ++count; });
    return count;
  }

  static std::vector<std::string> outcomes(const std::vector<RunRecord>& runs) {
    std::vector<std::string> texts;
    texts.reserve(runs.size());
    for (const auto& each : runs)
      texts.push_back(each.command + ' ' + std::string(name_of(each.state)));
    return texts;
  }

  std::shared_ptr<CountingRunStore> store = std::make_shared<CountingRunStore>();
  Repository repository = create();
};

TEST_F(RunRecords, ManyRunsOfOneCommandNeitherCostMoreNorHideAnother) {
  add("backup", 1, {RunPart::start, RunPart::failed}, base::now() - 1h);
  for (std::uint64_t number = 1; number <= 3000; ++number)
    add("sync", number, {RunPart::start, RunPart::ok});
  add("verify", 1, {RunPart::ok});
  store->listed = store->gets = 0;
  EXPECT_THAT(outcomes(read_latest_runs(repository)),
              ElementsAre("backup failed", "sync ok", "verify ok"));
  EXPECT_LE(store->listed, 1001);
  EXPECT_EQ(store->gets, 3);
  const auto syncs = read_runs(repository, {.command = "sync"});
  ASSERT_EQ(syncs.size(), most_runs_kept);
  EXPECT_EQ(syncs.front().number, 2801);
  EXPECT_EQ(syncs.back().number, 3000);
}

TEST_F(RunRecords, RunsOfOneCommandKeepTheirOrderWhateverTheClocksSay) {
  run("backup", RunState::ok, base::now() + 5h);
  run("backup", RunState::failed, base::now() - 5h);
  EXPECT_THAT(outcomes(read_runs(repository)), ElementsAre("backup ok", "backup failed"));
}

TEST_F(RunRecords, NumberOfObjectsStopsGrowing) {
  for (std::size_t i = 0; i < most_runs_kept + 50; ++i) run("backup");
  // Only the last run still has its start.
  EXPECT_EQ(count_objects(runs_prefix), most_runs_kept + 1);
}

TEST_F(RunRecords, ExpireRemovesOldRunsButNotTheLastOutcome) {
  const auto old = base::now() - std::chrono::days(400);
  add("drill", 1, {RunPart::start, RunPart::ok}, old);
  repository.put_record(add("drill", 2, {RunPart::start}, old).heartbeat_name(7), {});
  add("drill", 3, {RunPart::start, RunPart::failed}, old);
  run("expire");
  EXPECT_THAT(outcomes(read_runs(repository)), ElementsAre("drill failed", "expire ok"));
  EXPECT_EQ(count_objects("heartbeats/"), 0);
}

TEST_F(RunRecords, WithdrawnRunsHideNoFailureOnAStoreThatOnlyAppends) {
  store->appends_only = true;
  run("backup", RunState::failed);
  for (int i = 0; i < 30; ++i)
    RunRecorder(repository, {.command = "backup", .started = base::now()}, {}).withdraw(*store);
  EXPECT_EQ(count_objects(runs_prefix), 62);
  EXPECT_THAT(outcomes(read_latest_runs(repository)), ElementsAre("backup failed"));
}

TEST_F(RunRecords, RunOnAnotherHostLivesByItsHeartbeats) {
  const auto listed = add("backup", 1, {RunPart::start}, base::now() - 1h);
  EXPECT_THAT(outcomes(read_runs(repository)), ElementsAre("backup died"));
  for (const std::uint64_t count : {9U, 10U}) {
    const RunRecord sign{.finished = base::now() - (count == 9 ? 10min : 1min), .files = count};
    repository.put_record(listed.heartbeat_name(count), base::to_record(sign));
  }
  const auto runs = read_runs(repository);
  ASSERT_THAT(outcomes(runs), ElementsAre("backup running"));
  EXPECT_EQ(runs.front().files, 10);
}

TEST_F(RunRecords, RunThatEndsAfterTheListingHasNotDied) {
  const auto listed = add("backup", 1, {RunPart::start}, base::now() - 1h);
  store->after_listing = [&] { repository.put_record(listed.name_of(RunPart::ok), {}); };
  EXPECT_THAT(outcomes(read_runs(repository)), ElementsAre("backup ok"));
}

TEST_F(RunRecords, HeartbeatsCarryTheProgressAndLeaveNothingBehind) {
  std::promise<void> has_sampled_thrice;
  std::promise<void> may_go_on;
  const RunRecord start{.command = "sync", .state = RunState::ok, .started = base::now()};
  const auto sample = [&](RunRecord& record) {
    if (++record.files != 3) return;
    has_sampled_thrice.set_value();
    may_go_on.get_future().wait();
  };
  RunRecorder recorder(repository, start, sample, 1ms);
  has_sampled_thrice.get_future().wait();
  EXPECT_EQ(count_objects("heartbeats/"), 1);
  const auto runs = read_runs(repository);
  may_go_on.set_value();
  ASSERT_THAT(outcomes(runs), ElementsAre("sync running"));
  EXPECT_EQ(runs.front().files, 2);
  recorder.finish(start, *store);
  EXPECT_EQ(count_objects("heartbeats/"), 0);
}

TEST_F(RunRecords, StrangeNamesAreIgnored) {
  for (const char* name : {"runs/notes", "runs/backup-1/2-3-4.ok", "runs/backup-999999/998-x-y.ok",
                           "runs/backup-999999/998-18446744073709551615-y.ok"})
    repository.put_record(transport::ObjectName(name), {});
  run("backup", RunState::failed);
  EXPECT_THAT(outcomes(read_runs(repository)), ElementsAre("backup failed"));
}

}  // namespace
}  // namespace barge::repository

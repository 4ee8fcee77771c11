#include "repository/journal.h"

#include <gmock/gmock.h>

#include <thread>

#include "repository/journal_objects.h"
#include "repository/repair/journal_rebuild.h"
#include "repository/restore_pin.h"
#include "tests/support/archives.h"
#include "tests/support/repositories.h"

namespace barge::repository {
namespace {

using namespace testing;
using namespace std::chrono_literals;
using base::ErrorKind;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Journals : public ::testing::Test, public TestRepository {
 protected:
  void publish(const std::string& id, const std::vector<std::string>& objects = {}) {
    journal.publish({.id = id}, objects);
  }
  std::vector<std::string> listed() const {
    const Journal fresh(repository);
    std::vector<std::string> ids;
    for (const auto& backup : fresh.backups()) ids.push_back(backup.id);
    return ids;
  }
  std::string record_path(std::uint64_t number, RecordCopy twin) const {
    return path_of(record_name(number, twin).text());
  }

  Journal journal{repository};
};

TEST_F(Journals, OrderBackupsByRecordAndFindThemByTheStartOfAnId) {
  EXPECT_THAT(error_of([&] { journal.find(""); }).what(), HasSubstr("has no backup"));
  journal.publish({.id = "b1", .finished = base::now() + 1000h}, {});
  publish("b2");
  publish("a");
  EXPECT_THAT(listed(), ElementsAre("b1", "b2", "a"));
  EXPECT_EQ(journal.find("latest").id, "a");
  EXPECT_EQ(journal.find("b1").number, 1U);
  EXPECT_EQ(error_of([&] { journal.find("b"); }).kind(), ErrorKind::usage);
  EXPECT_THAT(error_of([&] { journal.find("c"); }).what(), HasSubstr("no backup 'c'"));
}

TEST_F(Journals, KeepEveryRecordOfWritersThatRace) {
  {
    std::vector<std::jthread> writers;
    for (const char name : {'a', 'b', 'c', 'd'}) {
      writers.emplace_back([this, name] {
        Journal own(repository);
        for (int i = 0; i < 12; ++i) own.publish({.id = name + std::to_string(i)}, {});
      });
    }
  }
  const auto ids = listed();
  EXPECT_EQ(ids.size(), 48U);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 48U);
  EXPECT_TRUE(Journal(repository).check(Job().context).empty());
}

TEST_F(Journals, RefuseABackupWhoseObjectExpiresInTheLastMoment) {
  bool has_raced = false;
  store->before_commit = [&](const std::string&) {
    if (std::exchange(has_raced, true)) return;
    Journal other(repository);
    other.mark_swept(other.try_expire({}, {"packs/x"}).value());
  };
  EXPECT_THAT(error_of([&] { publish("a", {"packs/x"}); }).what(), HasSubstr("'packs/x' expired"));
  EXPECT_TRUE(listed().empty());
}

TEST_F(Journals, MakeAnExpiryDecideAgainAfterAnotherRecord) {
  publish("a");
  Journal(repository).set_pinned("a", true);
  EXPECT_FALSE(journal.try_expire({"a"}, {}));
  EXPECT_THAT(error_of([&] { journal.try_expire({"a"}, {}); }).what(), HasSubstr("pinned"));
  journal.set_pinned("a", false);
  EXPECT_TRUE(journal.try_expire({"a"}, {}));
  EXPECT_TRUE(listed().empty());
}

TEST_F(Journals, KeepABackupWhileARestoreHoldsItButNotForEver) {
  publish("a");
  Job job;
  const auto is_kept = [&](base::Time when) {
    journal.catch_up();
    return journal.is_kept(journal.find("a"), when);
  };
  {
    const RestorePin pin(journal, "a", job.context);
    EXPECT_TRUE(is_kept(base::now() + 1h));
    EXPECT_FALSE(is_kept(base::now() + 3h));
  }
  EXPECT_FALSE(is_kept(base::now()));
  ASSERT_TRUE(Journal(repository).try_expire({"a"}, {}));
  EXPECT_THAT(error_of([&] { RestorePin(journal, "a", job.context); }).what(),
              HasSubstr("has expired"));
}

TEST_F(Journals, AreReadInFewRequestsAndAlikeWithoutTheirSummary) {
  for (int i = 0; i < 100; ++i) {
    journal.publish({.id = std::to_string(i), .details = Record().add("label", "x")}, {});
    if (i != 10) continue;
    journal.set_pinned("1", true);
    journal.hold("token", {"2", base::now() + 1h});
    journal.record({{"packs/bad"}, {"3"}, {}, {"4"}});
    journal.try_expire({"5"}, {"packs/old"});
  }
  store->gets = 0;
  const Journal summarised(repository);
  EXPECT_LE(store->gets, 32U);
  EXPECT_TRUE(summarised.is_gone("packs/old"));
  EXPECT_TRUE(summarised.is_damaged("packs/bad"));
  EXPECT_TRUE(summarised.is_kept(*summarised.state().find("1"), base::now()));
  EXPECT_TRUE(summarised.is_kept(*summarised.state().find("2"), base::now()));
  EXPECT_TRUE(summarised.state().find("3")->is_damaged);
  EXPECT_TRUE(summarised.state().find("4")->verified);

  ASSERT_THAT(list_summaries(repository), ElementsAre(96));
  flip(summary_name(96).text(), 30);
  const Journal replayed(repository);
  EXPECT_EQ(base::to_record(replayed.state()).to_field(),
            base::to_record(summarised.state()).to_field());
  EXPECT_EQ(replayed.check(Job().context).size(), 1U);
}

TEST_F(Journals, SurviveTheLossOfOneCopyAndReportItUntilItIsRepaired) {
  publish("a");
  publish("b");
  flip(record_name(1, RecordCopy::first).text(), 25);
  fs::remove(record_path(2, RecordCopy::first));
  EXPECT_THAT(listed(), ElementsAre("a", "b"));
  EXPECT_EQ(Journal(repository).publish({.id = "c"}, {}).number, 3U);
  const auto faults = Journal(repository).check(Job().context);
  ASSERT_EQ(faults.size(), 2U);
  EXPECT_EQ(faults[1].backup, "b");
  EXPECT_FALSE(faults[1].is_lost);

  Job job;
  const auto findings = verify_backups(repository, journal, {}, Depth::full, job.context);
  EXPECT_EQ(findings.objects.size(), 2U);
  journal.record(findings.verdict);
  EXPECT_EQ(verify_backups(repository, journal, {}, Depth::full, job.context).objects.size(), 2U);
  repair_journal(repository, nullptr, job.context);
  EXPECT_TRUE(verify_backups(repository, journal, {}, Depth::full, job.context).objects.empty());
}

TEST_F(Journals, CompleteTheRecordOfAWriterThatDied) {
  publish("a");
  fs::remove(record_path(1, RecordCopy::second));
  EXPECT_TRUE(Journal(repository).check(Job().context).empty());
  Journal(repository).publish({.id = "b"}, {});
  EXPECT_TRUE(fs::exists(record_path(1, RecordCopy::second)));
}

TEST_F(Journals, ExpireNothingOnceARecordIsLost) {
  for (const auto* id : {"a", "b", "c"}) publish(id);
  for (const auto twin : {RecordCopy::first, RecordCopy::second}) fs::remove(record_path(2, twin));
  Journal holed(repository);
  EXPECT_THAT(listed(), ElementsAre("a", "c"));
  EXPECT_TRUE(holed.check(Job().context).at(0).is_lost);
  EXPECT_EQ(error_of([&] { holed.find("b"); }).kind(), ErrorKind::damaged);
  EXPECT_EQ(error_of([&] { holed.try_expire({"a"}, {}); }).kind(), ErrorKind::damaged);
}

TEST_F(Journals, RefuseARecordOfALaterRelease) {
  repository.put_record(record_name(1, RecordCopy::first), Record().add("kind", "teleport"));
  EXPECT_EQ(error_of([&] { listed(); }).hint(), "upgrade barge");
}

}  // namespace
}  // namespace barge::repository

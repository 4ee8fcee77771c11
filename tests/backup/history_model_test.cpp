// Seeded schedules of writes, backups, archiving, failovers, clones, rollbacks, stale copies,
// restores, adoptions and expiries, held against a model that knows which server is the real one.

#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "backup/catalog/branches.h"
#include "backup/health/health.h"
#include "backup/restore/plan.h"
#include "backup/retention/expire.h"
#include "backup/sync/sync.h"
#include "tests/support/memory_store.h"
#include "tests/support/simulated_server.h"

namespace barge::backup {
namespace {

using namespace testing;
using namespace std::chrono_literals;
using Server = SimulatedServer;
using walstream::Refusal;

// How often each kind of check has had something to decide.
using Tally = std::map<std::string, int>;

repository::Repository make_repository(const std::optional<repository::Key>& key) {
  const auto store = std::make_shared<MemoryStore>();
  repository::Repository::create(store, "repo", key);
  return {store, "repo", key};
}

class Schedule {
 public:
  Schedule(unsigned seed, Tally& tally)
      : random_(seed),
        tally_(tally),
        archiving_(static_cast<Archiving>(seed % 3)),
        is_ordinary_(seed % 4 == 0),
        key_(seed % 5 < 2 ? std::optional(repository::Key::generate()) : std::nullopt),
        repository_(make_repository(key_)),
        for_writers_(repository_.shared_store(), "repo",
                     key_ ? std::optional(key_->write_only()) : std::nullopt) {}

  void run() {
    try {
      live();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    if (::testing::Test::HasFailure()) ADD_FAILURE() << "the schedule:" << log_;
  }

 private:
  void live() {
    commit(real_);
    store_real([&] { back_up(real_); });
    for (int step = 0; step < 10 && !::testing::Test::HasFailure(); ++step) {
      if (is_ordinary_ || happens(2)) {
        do_something_ordinary();
      } else {
        make_a_slip();
      }
      if (happens(3) || step == 9) check();
    }
    if (happens(4) && !::testing::Test::HasFailure()) check_sync();
  }

  enum class Archiving : std::uint8_t { none, push, receiver };

  // What a restore gives: its last commit, or why it is refused.
  struct Outcome {
    std::uint32_t last_xid = 0;
    std::string refusal;
    bool has_two_histories = false;

    bool operator==(const Outcome&) const = default;
  };

  bool happens(unsigned once_in) { return random_() % once_in == 0; }
  std::size_t below(std::size_t limit) { return random_() % limit; }
  base::Time tick() { return now_ += 1min; }
  void log(const std::string& text) { log_ += "\n  " + text; }

  void commit(Server& server) {
    const auto xid = static_cast<std::uint32_t>(parents_.size());
    parents_.push_back(server.commits.empty() ? 0 : server.commits.back().xid);
    server.commit(xid, tick(), happens(25) ? 1'100'000 : 8 * below(2000));
    if (archiving_ == Archiving::push && happens(2)) server.wal.add_switch();
    log(fmt::format("{} commits {} to {}", server.directory, xid, server.wal.end().text()));
  }

  void back_up(Server& server, bool adopts = false) {
    log(server.directory + (adopts ? " is adopted" : " is backed up"));
    const auto backup = server.back_up(for_writers_, tick(), adopts);
    backup_xids_[backup.id] = server.commits.back().xid;
    log(fmt::format("  as {}, to {} in '{}'", backup.id, server.stored.text(),
                    backup.details.text("generation")));
  }

  void archive(Server& server) {
    log(server.directory + " archives");
    if (archiving_ == Archiving::push) server.push(for_writers_);
    if (archiving_ == Archiving::receiver) server.stream(for_writers_, receiver_, tick());
  }

  // Runs a write of the real server. If that is refused, its owner adopts it.
  void store_real(const std::function<void()>& write) {
    real_.stored = {};
    try {
      write();
    } catch (const Refusal& refusal) {
      log(fmt::format("  refused: {}", refusal.what()));
      EXPECT_TRUE(may_be_refused_) << refusal.what();
      ++tally_["the real server is refused"];
      return adopt_real();
    }
    if (real_.stored == Lsn{}) return;
    note_stored();
  }

  void adopt_real() {
    back_up(real_, true);
    may_be_refused_ = has_twin_ = false;
    last_rival_promotion_ = {};
    stored_end_ = {};
    // The WAL before the adoption belongs to no backup of a new generation.
    note_stored();
  }

  void note_stored() {
    if (real_.stored >= stored_end_) {
      stored_end_ = real_.stored;
      stored_xid_ = real_.last_xid(stored_end_);
    }
    const auto last = std::ranges::find(real_.commits, stored_xid_, &Server::Commit::xid);
    stored_time_ = last == real_.commits.end() ? base::Time() : last->time;
    has_stored_since_change_ = stored_end_ > real_.history.fork();
    if (!is_ordinary_ && happens(2)) snapshots_.push_back(real_);
  }

  void do_something_ordinary() {
    switch (below(9)) {
      case 0:
      case 1:
      case 2:
        commit(real_);
        return store_real([&] { archive(real_); });
      case 3:
        commit(real_);
        store_real([&] { back_up(real_); });
        return store_real([&] { archive(real_); });
      case 4:
        return fail_over();
      case 5:
        return back_up_standby();
      case 6:
        return restore_to_earlier_time();
      case 7:
        log("a checkpoint");
        real_.oldest = Server::size().start_of(
            std::min(archiving_ == Archiving::none ? real_.wal.end() : real_.archived,
                     real_.commits.back().lsn));
        return commit(real_);
      default:
        return expire_some({{.last = 1 + static_cast<unsigned>(below(2))}});
    }
  }

  // The standby has all that the backups have, and may lack the last commits.
  void fail_over() {
    commit(real_);
    const auto count = real_.commits.size();
    for (auto lost = below(3); lost > 0; --lost) commit(real_);
    store_real([&] { archive(real_); });
    const auto timeline = Timeline{number_of(real_.history.timeline()) + 1};
    auto standby = real_;
    // An adoption has taken a backup just now, which the standby must have too.
    if (real_.last_xid(last_backup_end()) <= real_.commits[count - 1].xid &&
        last_backup_end() < real_.commits[count - 1].end)
      standby.keep_commits(count);
    take_over(std::move(standby), timeline);
  }

  Lsn last_backup_end() const {
    const repository::Journal journal(repository_);
    return base::from_record<ClusterRecord>(journal.backups().back().details).stop;
  }

  void take_over(Server server, Timeline timeline) {
    server.directory = fmt::format("/server{}", ++server_count_);
    server.promote(timeline, tick());
    log(fmt::format("{} takes over on timeline {} at {}", server.directory, number_of(timeline),
                    server.history.fork().text()));
    if (!is_ordinary_) former_primaries_.push_back(real_);
    may_be_refused_ = may_be_refused_ || rival_timelines_.contains(timeline) || has_twin_;
    real_ = std::move(server);
    stored_end_ = {};
    has_stored_since_change_ = false;
  }

  void restore_to_earlier_time() {
    auto copy = real_;
    copy.keep_commits(1 + below(copy.commits.size()));
    const auto outcome = restore({.kind = Target::Kind::time, .time = copy.commits.back().time});
    if (outcome.last_xid != copy.commits.back().xid) return;
    const repository::Journal journal(repository_);
    Target target{.kind = Target::Kind::time, .time = copy.commits.back().time};
    const auto catalog = open_catalog_for(repository_, journal, target, job_.cancellation);
    // The copy has no WAL past its target, and a backup that ends later is no part of it.
    if (!catalog.is_present() || make_plan(catalog, journal, target, job_.context, [](const auto&) {
                                 }).last_end != copy.commits.back().end)
      return;
    ++tally_["restores that replace the server"];
    take_over(std::move(copy), Timeline{number_of(catalog.highest_used_timeline()) + 1});
    // Until the repository hears of it, nothing keeps the backup that it came from.
    commit(real_);
    store_real([&] { archiving_ == Archiving::receiver ? archive(real_) : back_up(real_); });
  }

  void back_up_standby() {
    auto standby = real_;
    standby.directory = "/standby";
    standby.is_primary = false;
    standby.keep_commits(1 + below(standby.commits.size()));
    try {
      back_up(standby);
      real_.stored = standby.stored;
      if (standby.history == real_.history) note_stored();
    } catch (const Refusal& refusal) {
      EXPECT_TRUE(may_be_refused_ || !is_ordinary_) << refusal.what();
    }
  }

  void expire_some(const ExpireOptions& options) {
    log(fmt::format("expire: last {}, timeline {}", options.policy.last,
                    number_of(options.timeline.value_or(Timeline{}))));
    const auto before = restore({});
    for (const auto& fate : expire(repository_, options, job_.context, now_).outcomes)
      log(fmt::format("  {} {}: {}", fate.expires ? "expires" : "keeps", fate.id,
                      fate.reasons.front()));
    if (!options.timeline && before.refusal.empty()) {
      EXPECT_EQ(restore({}).last_xid, before.last_xid);
    }
  }

  void make_a_slip() {
    switch (below(7)) {
      case 0:
      case 1:
        return promote_a_clone();
      case 2:
        return run_a_twin();
      case 3:
        return roll_back();
      case 4:
        return wake_former_primary();
      case 5:
        return adopt_by_mistake();
      default:
        return remove_rival();
    }
  }

  Server copy_of_real() {
    auto copy = snapshots_.empty() || happens(2) ? real_ : snapshots_[below(snapshots_.size())];
    copy.directory = fmt::format("/copy{}", ++server_count_);
    return copy;
  }

  // Returns whether it has stored anything. A refusal must leave the default restore as it was.
  bool write_as_stranger(Server& server) {
    const auto before = restore({});
    server.stored = {};
    try {
      archiving_ == Archiving::push&& happens(2) ? archive(server) : back_up(server);
    } catch (const Refusal& refusal) {
      log(fmt::format("  refused: {}", refusal.what()));
      ++tally_["a stranger is refused"];
      if (server.stored == Lsn{}) {
        EXPECT_EQ(restore({}).last_xid, before.last_xid);
      }
    }
    // Even a history file alone takes a timeline's number.
    for (const auto& span : server.history.spans())
      if (!walstream::Branch{span.timeline, span.begin}.is_on(real_.history))
        rival_timelines_.insert(span.timeline);
    return server.stored != Lsn{};
  }

  // Whether its WAL and the real server's differ on a timeline that both have.
  bool has_other_past(const Server& server) const {
    for (const auto& span : server.history.spans()) {
      const auto* own = real_.history.find(span.timeline);
      if (own == nullptr) continue;
      const auto end = std::min({span.end, own->end, server.wal.end()});
      if (end > real_.wal.end() ||
          server.wal.bytes.compare(0, end - WalBuilder::start, real_.wal.bytes, 0,
                                   end - WalBuilder::start) != 0)
        return true;
    }
    return false;
  }

  void promote_a_clone() {
    auto clone = copy_of_real();
    clone.promote(Timeline{number_of(clone.history.timeline()) + 1}, tick());
    log(fmt::format("{} is promoted to timeline {} at {}", clone.directory,
                    number_of(clone.history.timeline()), clone.history.fork().text()));
    const auto promoted = now_;
    if (happens(2)) {
      commit(real_);
      store_real([&] { archive(real_); });
    }
    commit(clone);
    if (!write_as_stranger(clone)) return;
    last_rival_promotion_ = promoted;
    if (has_other_past(clone)) has_twin_ = may_be_refused_ = true;
    if (happens(2)) expire_some({{.last = 1}});
  }

  // A stale copy, or one that is started without a promotion.
  void run_a_twin() {
    auto twin = copy_of_real();
    for (auto count = below(3); count > 0; --count) commit(twin);
    const bool is_behind = twin.history == real_.history && !has_twin_ && !may_be_refused_ &&
                           has_stored_since_change_ && twin.wal.end() < stored_end_;
    const auto backups = backup_xids_.size();
    if (!write_as_stranger(twin)) return;
    // Segments that it has in common with the real server may be pushed again.
    EXPECT_FALSE(is_behind && backup_xids_.size() > backups && !has_adopted_)
        << "it has gone back in time";
    has_twin_ = may_be_refused_ = true;
  }

  void roll_back() {
    if (snapshots_.empty()) return;
    const auto directory = real_.directory;
    real_ = snapshots_[below(snapshots_.size())];
    real_.directory = directory;
    log("a rollback to " + real_.wal.end().text());
    // Until it is refused and adopted, nothing need show that the stored past was undone.
    has_twin_ = may_be_refused_ = true;
    commit(real_);
    store_real([&] { happens(2) ? archive(real_) : back_up(real_); });
  }

  void wake_former_primary() {
    if (former_primaries_.empty()) return;
    auto& former = former_primaries_.back();
    commit(former);
    if (!write_as_stranger(former)) return;
    if (has_other_past(former) || !has_stored_since_change_ || former.history == real_.history)
      has_twin_ = may_be_refused_ = true;
  }

  void adopt_by_mistake() {
    auto copy = copy_of_real();
    if (happens(2)) copy.promote(Timeline{number_of(copy.history.timeline()) + 1}, tick());
    log(fmt::format("{} is on timeline {}", copy.directory, number_of(copy.history.timeline())));
    commit(copy);
    back_up(copy, true);
    has_adopted_ = true;
    rival_timelines_.insert(copy.history.timeline());
    EXPECT_EQ(restore({}).last_xid, copy.commits.back().xid);
    commit(real_);
    adopt_real();
    ++tally_["adoptions that are undone"];
    EXPECT_EQ(restore({}).last_xid, real_.commits.back().xid);
  }

  void remove_rival() {
    const repository::Journal journal(repository_);
    const Catalog catalog(repository_, journal, job_.cancellation);
    const auto present = Branches(catalog).find_present();
    if (has_twin_ || present.size() != 2 || std::ranges::count(present, real_.history) == 0) return;
    expire_some({.timeline = present[present[0] == real_.history ? 1 : 0].timeline()});
    ++tally_["branches that are removed"];
  }

  // Whatever the target, each commit that is replayed must follow the one before in one past.
  Outcome restore(Target target, const repository::Repository* from = nullptr) {
    const auto& repository = from != nullptr ? *from : repository_;
    try {
      const repository::Journal journal(repository);
      const auto catalog = open_catalog_for(repository, journal, target, job_.cancellation);
      const auto plan = make_plan(catalog, journal, target, job_.context, [](const auto&) {});
      auto xid = backup_xids_.at(plan.backup.backup.id);
      if (!plan.goes_past_backup()) return {xid};
      plan.wal.scan(plan.backup.record.start, job_.context, [&](const postgres::WalRecord& record) {
        if (record.lsn >= plan.backup.record.stop && record.commit_time()) {
          EXPECT_EQ(parents_.at(record.transaction_end()->xid), xid) << "two pasts are mixed";
          xid = record.transaction_end()->xid;
        }
        return record.end < plan.last_end;
      });
      return {xid};
    } catch (const base::Error& error) {
      return {0, error.what(), dynamic_cast<const TwoHistories*>(&error) != nullptr};
    }
  }

  void check() {
    const auto outcome = restore({});
    log(fmt::format("a restore gives {} {}", outcome.last_xid, outcome.refusal));
    const auto is_critical = [&](const repository::Repository& repository) {
      return !read_status(repository, job_.context).is_restorable();
    };
    EXPECT_EQ(is_critical(repository_), !outcome.refusal.empty());
    if (key_ && !has_twin_) {
      EXPECT_EQ(is_critical(for_writers_), !outcome.refusal.empty()) << "with a write-only key";
    }
    if (is_ordinary_) {
      EXPECT_EQ(outcome.refusal, "");
    }
    if (!has_twin_ && has_stored_since_change_ && stored_time_ > last_rival_promotion_) {
      const bool has_rival = last_rival_promotion_ != base::Time();
      if (outcome.has_two_histories) {
        ++tally_["restores that are refused for two histories"];
      } else {
        EXPECT_EQ(outcome.last_xid, stored_xid_) << outcome.refusal;
        ++tally_[has_rival ? "restores beside a clone" : "restores of the real server"];
      }
    }
    const repository::Journal journal(repository_);
    const auto& backups = journal.backups();
    restore({.kind = Target::Kind::latest, .backup = backups[below(backups.size())].id});
    restore({.timeline = Timeline{1 + static_cast<std::uint32_t>(below(3))}});
  }

  void check_sync() {
    const auto second = make_repository({});
    Job job(1);
    sync(repository_, second, {}, job.context);
    const auto outcome = restore({});
    if (outcome.refusal.empty() || outcome.has_two_histories) {
      EXPECT_EQ(restore({}, &second).last_xid, outcome.last_xid) << "in the second repository";
    }
    EXPECT_THAT(sync(repository_, second, {}, job.context).backups, ::testing::IsEmpty());
  }

  std::mt19937 random_;
  Tally& tally_;
  Archiving archiving_;
  // Nobody makes a slip.
  bool is_ordinary_;
  std::optional<repository::Key> key_;
  repository::Repository repository_;
  repository::Repository for_writers_;
  Job job_{1};
  base::Time now_ = std::chrono::sys_days(2024y / 1 / 1);
  std::string log_;

  Server real_;
  Server::Receiver receiver_;
  std::vector<Server> snapshots_;
  std::vector<Server> former_primaries_;
  int server_count_ = 0;
  // For each transaction, the one that had committed before it on its server.
  std::vector<std::uint32_t> parents_{0};
  // The last transaction in each backup.
  std::map<std::string, std::uint32_t> backup_xids_;

  // Of what the real server has stored.
  Lsn stored_end_;
  std::uint32_t stored_xid_ = 0;
  base::Time stored_time_;
  bool has_stored_since_change_ = false;
  // Until the real server stores a later commit, a clone looks like a failover.
  base::Time last_rival_promotion_;
  std::set<Timeline> rival_timelines_;
  // Another past of the real server's own timeline has got in, as there was nothing to hold it
  // against.
  bool has_twin_ = false;
  bool may_be_refused_ = false;
  bool has_adopted_ = false;
};

unsigned number_in(const char* variable, unsigned usual) {
  const char* text = ::secure_getenv(variable);
  return text == nullptr ? usual : static_cast<unsigned>(std::stoul(text));
}

// In parts, so that they can run side by side.
class Histories : public ::testing::TestWithParam<unsigned> {};

TEST_P(Histories, NoRestoreMixesTwoPastsAndTheDefaultIsTheRealServersOrRefused) {
  const auto count = number_in("HISTORY_SCHEDULES", number_in("TEST_LONG", 0) != 0 ? 350 : 120);
  const auto first = number_in("HISTORY_SEED", 0) + GetParam() * count;
  Tally tally;
  for (auto seed = first; seed < first + count && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Schedule(seed, tally).run();
  }
  if (count < 120 || HasFailure()) return;
  // One of the eight outcomes is rare.
  EXPECT_GE(tally.size(), count < 300 ? 7 : 8) << ::testing::PrintToString(tally);
}

INSTANTIATE_TEST_SUITE_P(Seeded, Histories, ::testing::Range(0U, 6U));

}  // namespace
}  // namespace barge::backup

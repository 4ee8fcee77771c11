#include "backup/sync/sync.h"

#include <fmt/core.h>

#include <poll.h>
#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "backup/retention/retention.h"
#include "backup/sync/backup_copy.h"
#include "backup/sync/history_sync.h"
#include "backup/sync/wal_follower.h"
#include "backup/sync/wal_sync.h"
#include "base/backoff.h"
#include "base/refused.h"
#include "engine/io_pool.h"
#include "repository/journal_objects.h"
#include "repository/lock.h"
#include "repository/repair/lost_records.h"
#include "repository/restore_pin.h"
#include "walstream/segments/copy_mark.h"
#include "walstream/segments/wal_writer.h"

namespace barge::backup {
namespace {

using repository::Backup;
using repository::Repository;

constexpr std::chrono::milliseconds round_pause(1000);

// Returns the id of the repository in which a user set a pin. `origin` is the pin's origin as
// `holder` records it.
std::string resolve_pin_origin(const Repository& holder, const std::string& origin) {
  return origin.empty() ? holder.id() : origin;
}

// A pin that a user set in the second repository is kept. A copied pin is kept too unless the first
// repository has a record of its removal, because the first repository may have been replaced by an
// older copy.
void sync_pins(const Repository& first, const repository::JournalState& state,
               const Repository& second, repository::Journal& second_journal) {
  for (const auto& [id, origin] : state.unpinned)
    second_journal.copy_unpin(id, resolve_pin_origin(first, origin));
  for (const auto& backup : state.backups) {
    if (backup.is_pinned && backup.pin_origin != second.id())
      second_journal.copy_pin(backup.id, resolve_pin_origin(first, backup.pin_origin));
  }
}

void note_missing_pinned(const repository::JournalState& state, const Repository& second,
                         const repository::JournalState& held, base::Events& events) {
  for (const auto& backup : state.backups) {
    if (!backup.is_pinned || backup.is_damaged || held.find(backup.id) != nullptr) continue;
    events.note(
        fmt::format("the pinned backup {} is not in {}, which has expired it or has a "
                    "later backup",
                    backup.id, base::quote(second.location())));
  }
}

// A copied backup becomes the newest backup of the second repository, and retention there counts
// from the newest backup. So a backup is not sent if the second repository has ever had a later
// backup.
std::vector<Backup> find_unsent(const Repository& first, const repository::Journal& journal,
                                const Repository& second, const repository::JournalState& held,
                                base::Events& events) {
  std::vector<Backup> unsent;
  for (const auto& backup : journal.backups()) {
    unsent.push_back(backup);
    if (backup.origin.empty()) unsent.back().origin = first.id();
    if (backup.origin == second.id() || held.copied.contains(backup.id)) unsent.clear();
  }
  const auto has_rival_archiver = [&](const Backup& backup) {
    return !held.backups.empty() && held.backups.back().origin != backup.origin &&
           held.backups.back().started > backup.started &&
           held.backups.back().started <= base::now() + clock_slack;
  };
  if (const auto count = std::erase_if(unsent, has_rival_archiver); count > 0) {
    events.warn(
        fmt::format("{} has a later backup from another source, so {} older backups are not copied",
                    base::quote(second.location()), count),
        "sync into a repository before it takes backups of its own");
  }
  return unsent;
}

// A new repository takes a restored copy without --adopt. That must not make the copy the real
// server in a repository that holds the copy's source.
void refuse_test_copy(const repository::Journal& journal, const std::vector<Backup>& unsent,
                      const Repository& second, const repository::Journal& second_journal) {
  if (!journal.state().adoptions.empty() || second_journal.backups().empty()) return;
  for (const auto& backup : unsent) {
    if (walstream::is_copy_adopted(second, backup.details.text("copy_mark"))) continue;
    base::throw_refused(
        fmt::format("the backup {} is of a restored copy, and not of the server that {} follows",
                    backup.id, base::quote(second.location())),
        "if that copy has replaced the real server, run 'barge backup --adopt' on it once");
  }
}

void check_pair(const Repository& first, const Repository& second) {
  first.require_content_key();
  if (first.id() == second.id()) {
    base::throw_refused(fmt::format("{} and {} are the same repository",
                                    base::quote(first.location()), base::quote(second.location())),
                        "make the second repository with 'barge init', and not by copying files");
  }
}

void copy_backups(const Repository& first, repository::Journal& journal, std::vector<Backup> unsent,
                  const Repository& second, const SyncOptions& options,
                  const engine::Context& context, SyncReport& report) {
  for (auto& backup : unsent) {
    journal.catch_up();
    const auto* const present = journal.state().find(backup.id);
    if (present == nullptr ||
        report.skipped_generations.contains(backup.details.text("generation")))
      continue;
    if (present->is_damaged) {
      report.damage.push_back(fmt::format("the backup {} is damaged", backup.id));
      continue;
    }
    backup.is_pinned = present->is_pinned;
    backup.pin_origin = backup.is_pinned ? resolve_pin_origin(first, present->pin_origin) : "";
    const repository::RestorePin pin(journal, backup.id, context);
    report.stored_bytes += repository::reading_backup(backup.id, [&] {
      return copy_backup(first, second,
                         {.reserve_bytes = options.reserve_bytes, .original = backup}, context);
    });
    report.backups.push_back(backup.id);
  }
}

void follow_wal(WalFollower& follower, const Repository& first, const Repository& second,
                const engine::Context& context, SyncReport& report) {
  follower.advance(report, [&] {
    const repository::Journal journal(first);
    repository::Journal second_journal(second);
    base::Events ignored;
    refuse_test_copy(journal, find_unsent(first, journal, second, second_journal.state(), ignored),
                     second, second_journal);
    sync_history(first, journal, second, second_journal, context, report);
  });
}

// Returns true if `done` is requested before the next round is due.
bool ends_in_pause(const base::Cancellation& done) {
  pollfd watched{done.descriptor(), POLLIN, 0};
  ::poll(&watched, 1, static_cast<int>(round_pause.count()));
  return done.requested();
}

// Copies the WAL that arrives during `work`. A failure to do so does not stop the work.
void with_flowing_wal(WalFollower& follower, const Repository& first, const Repository& second,
                      const engine::Context& context, SyncReport& report,
                      const std::function<void()>& work) {
  SyncReport wal_report;
  base::Cancellation done;
  engine::IoPool thread(1);
  auto flow = thread.submit([&] {
    while (!ends_in_pause(done)) follow_wal(follower, first, second, context, wal_report);
  });
  {
    const std::shared_ptr<void> at_end(nullptr, [&](void* /*nothing*/) { done.request(); });
    work();
  }
  flow.get();
  report.wal_segments += wal_report.wal_segments;
  std::ranges::move(wal_report.damage, std::back_inserter(report.damage));
}

// Work that is repeated in each round, except for a while after a failure.
class RetriedStep {
 public:
  void run(base::Events& events, const std::function<void()>& work) try {
    if (std::chrono::steady_clock::now() < next_attempt_) return;
    work();
    backoff_.reset();
    last_problem_.clear();
    failure_.reset();
  } catch (const walstream::Refusal&) {
    throw;
  } catch (const base::Error& error) {
    if (error.kind() == base::ErrorKind::cancelled || error.kind() == base::ErrorKind::usage) throw;
    next_attempt_ = std::chrono::steady_clock::now() + backoff_.next();
    if (error.kind() != base::ErrorKind::locked) failure_ = error;
    if (std::exchange(last_problem_, error.what()) == error.what()) return;
    const auto message = last_problem_ + "; trying again";
    error.kind() == base::ErrorKind::locked ? events.note(message)
                                            : events.warn(message, error.hint());
  }

  const std::optional<base::Error>& failure() const { return failure_; }

 private:
  std::optional<base::Error> failure_;
  base::Backoff backoff_{round_pause, std::chrono::seconds(30)};
  std::chrono::steady_clock::time_point next_attempt_;
  std::string last_problem_;
};

}  // namespace

SyncReport sync(const Repository& first, const Repository& second, const SyncOptions& options,
                const engine::Context& context) {
  check_pair(first, second);
  const auto subject = first.subject();
  if (!subject) return {};
  second.claim_for(*subject);
  const auto lock = lock_repository(second, "sync", options.wait, context.cancellation);
  SyncReport report;
  if (needs_repair(second)) report.repair = repair_known_damage(second, first, context);
  repository::Journal journal(first);
  look_for_lost_records(first, journal);
  if (journal.has_lost_records()) report.damage.emplace_back("the journal has lost records");
  repository::Journal second_journal(second);
  // Pins are copied first, so that a later failure leaves no backup without its pin.
  sync_pins(first, journal.state(), second, second_journal);
  auto unsent = find_unsent(first, journal, second, second_journal.state(), context.events);

  refuse_test_copy(journal, unsent, second, second_journal);
  WalFollower follower(first, second, context);
  const bool wal_flows = subject->is_cluster() && !unsent.empty();
  if (wal_flows) follower.start_from(journal);
  if (subject->is_cluster()) sync_history(first, journal, second, second_journal, context, report);
  const auto copy = [&] {
    copy_backups(first, journal, std::move(unsent), second, options, context, report);
  };
  wal_flows ? with_flowing_wal(follower, first, second, context, report, copy) : copy();
  second_journal.catch_up();
  note_missing_pinned(journal.state(), second, second_journal.state(), context.events);
  return report;
}

void follow(const Repository& first, const Repository& second, const SyncOptions& options,
            const engine::Context& context, const std::function<void(const SyncReport&)>& on_round,
            const std::function<void(const std::optional<base::Error>&)>& on_change) {
  check_pair(first, second);
  WalFollower follower(first, second, context);
  // WAL must flow whatever keeps the backups from being copied, so each has its own pauses.
  RetriedStep backups;
  RetriedStep wal;
  std::optional<std::uint64_t> synced_number;
  std::optional<bool> was_failing;
  while (true) {
    backups.run(context.events, [&] {
      const auto number = repository::JournalEnd::find(first, synced_number.value_or(0)).number;
      if (synced_number == number) return;
      // A failed transfer cancels its context.
      const engine::ChildContext attempt(context);
      on_round(sync(first, second, {.reserve_bytes = options.reserve_bytes}, attempt.get()));
      synced_number = number;
    });
    wal.run(context.events, [&] {
      const auto subject = first.subject();
      if (!subject || !subject->is_cluster()) return;
      second.claim_for(*subject);
      SyncReport report;
      follow_wal(follower, first, second, context, report);
      on_round(report);
    });
    const auto& failure = (backups.failure() ? backups : wal).failure();
    if (std::exchange(was_failing, failure.has_value()) != failure.has_value()) on_change(failure);
    context.cancellation.sleep_until(std::chrono::steady_clock::now() + round_pause);
  }
}

}  // namespace barge::backup

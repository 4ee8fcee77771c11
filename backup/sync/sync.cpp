#include "backup/sync/sync.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "backup/catalog/conflicts.h"
#include "backup/retention/retention.h"
#include "backup/sync/backup_copy.h"
#include "backup/sync/wal_sync.h"
#include "repository/lock.h"
#include "repository/repair/lost_records.h"
#include "repository/restore_pin.h"
#include "walstream/segments/copy_mark.h"
#include "walstream/segments/wal_writer.h"

namespace barge::backup {
namespace {

using repository::Backup;
using repository::Repository;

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
    base::throw_usage(
        fmt::format("the backup {} is of a restored copy, and not of the server that {} follows",
                    backup.id, base::quote(second.location())),
        "if that copy has replaced the real server, run 'barge backup --adopt' on it once");
  }
}

// Returns the conflict marks that the second repository lacks.
std::vector<std::string> find_unsent_conflicts(const std::list<Catalog>& catalogs,
                                               const repository::Journal& journal,
                                               const Repository& second,
                                               const repository::Journal& second_journal,
                                               const engine::Context& context) {
  std::vector<std::string> marks;
  const auto add = [&](const ClusterBackup& each, bool is_open) {
    marks.push_back(fmt::format(
        "{}{}", is_open ? repository::conflict_mark_prefix : repository::stray_mark_prefix,
        each.backup.id));
  };
  for (const auto& catalog : catalogs) {
    for (const auto& each : catalog.backups())
      if (each.is_stray()) add(each, each.conflict == Conflict::open);
    for (const auto timeline : catalog.timelines())
      if (catalog.is_disputed(timeline)) marks.push_back(catalog.dispute_mark(timeline));
  }
  // No retention rule expires a backup whose conflict is open. So if such a backup is gone from the
  // first repository, the conflict was settled against the backup there.
  const Catalog held(second, second_journal, context.cancellation);
  for (const auto& each : held.backups()) {
    if (each.conflict == Conflict::open &&
        each.backup.origin == catalogs.front().repository().id() &&
        journal.state().find(each.backup.id) == nullptr)
      add(each, false);
  }
  std::erase_if(marks, [&](const std::string& mark) { return second_journal.is_damaged(mark); });
  return marks;
}

// Copies everything except the backups. Nothing is stored until every generation has been compared
// with the second repository.
void sync_history(const Repository& first, const repository::Journal& journal,
                  const Repository& second, repository::Journal& second_journal,
                  const engine::Context& context, SyncReport& report) {
  const walstream::Generations generations(first, journal);
  std::list<Catalog> catalogs;
  for (const auto& generation : generations.all())
    catalogs.emplace_front(first, journal, context.cancellation, generation.id);

  const auto conflicts = find_unsent_conflicts(catalogs, journal, second, second_journal, context);
  std::erase_if(catalogs, [&](const Catalog& catalog) {
    try {
      check_same_history(catalog, second, second_journal, context.cancellation);
      return false;
    } catch (const walstream::Refusal&) {
      // After an adoption, the second repository keeps its own history of a former generation.
      if (catalog.is_present()) throw;
      context.events.note(
          fmt::format("generation {} is not copied, since {} has another history in it",
                      catalog.generation().number, base::quote(second.location())));
      report.skipped_generations.insert(catalog.generation().id);
      return true;
    }
  });
  record_conflicts(second_journal, second, conflicts);
  copy_adoptions_and_removals(journal, second, second_journal);
  for (const auto& catalog : catalogs)
    report.wal_segments += sync_wal(catalog, second, second_journal, context, report.damage);
}

}  // namespace

SyncReport sync(const Repository& first, const Repository& second, const SyncOptions& options,
                const engine::Context& context) {
  first.require_content_key();
  if (first.id() == second.id()) {
    base::throw_usage(fmt::format("{} and {} are the same repository",
                                  base::quote(first.location()), base::quote(second.location())),
                      "make the second repository with 'barge init', and not by copying files");
  }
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
  if (subject->is_cluster()) sync_history(first, journal, second, second_journal, context, report);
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
  second_journal.catch_up();
  note_missing_pinned(journal.state(), second, second_journal.state(), context.events);
  return report;
}

}  // namespace barge::backup

#include "backup/health/restore_check.h"

#include <algorithm>

#include "backup/restore/plan.h"

namespace barge::backup {
namespace {

// Throws if the planned backup needs an object that the journal marks as damaged.
void check_damage_marks(const Plan& plan, const repository::Journal& journal) {
  const auto& backup = plan.backup.backup;
  // A full verification has shown that this backup uses only the intact parts of such objects.
  if (backup.verified) return;
  for (const auto& object : plan.wal.snapshot().objects(backup.id)) {
    if (journal.is_damaged(object))
      base::throw_damaged("the backup " + backup.id + " needs the damaged " + base::quote(object));
  }
}

std::optional<RestoreRefusal> try_to_plan(const Catalog& catalog,
                                          const repository::Journal& journal,
                                          const repository::Inventory& inventory,
                                          repository::Depth depth,
                                          const engine::Context& context) try {
  base::Events silence;
  const auto silent = context.for_side_work(silence);
  const Target newest;
  const auto plan = depth == repository::Depth::full
                        ? make_plan(catalog, journal, newest, silent, [](const auto&) {})
                        : outline_plan(catalog, journal, newest, silent);
  check_objects(plan, inventory);
  check_damage_marks(plan, journal);
  return std::nullopt;
} catch (const MinimalWal& error) {
  return RestoreRefusal{error, "", error.start};
} catch (const base::Error& error) {
  if (error.kind() != base::ErrorKind::damaged && error.kind() != base::ErrorKind::usage) throw;
  const auto* found = dynamic_cast<const repository::DamageFound*>(&error);
  return RestoreRefusal{error, found != nullptr ? found->mark : ""};
}

}  // namespace

std::optional<RestoreRefusal> check_default_restore(const Catalog& catalog,
                                                    const repository::Journal& journal,
                                                    const repository::Inventory& inventory,
                                                    repository::Depth depth,
                                                    const engine::Context& context) {
  if (journal.backups().empty())
    return RestoreRefusal{
        {base::ErrorKind::failed, "there is no backup", "take one with 'barge backup'"}};
  auto refused = try_to_plan(catalog, journal, inventory, depth, context);
  if (!refused) return refused;
  // A concurrent expiry may have removed objects that the plan needed. If the journal has grown,
  // plan again.
  auto latest_journal = journal;
  latest_journal.catch_up();
  if (latest_journal.number() == journal.number()) return refused;
  const auto& repository = catalog.repository();
  return try_to_plan(Catalog(repository, latest_journal, context.cancellation), latest_journal,
                     repository::Inventory::of(repository), depth, context);
}

void record_damage(const repository::Repository& repository, const std::exception& error) try {
  const auto* found = dynamic_cast<const repository::DamageFound*>(&error);
  if (found == nullptr) return;
  const auto& mark = found->mark;
  const auto& backup_id = found->backup;
  const bool is_of_backup = repository::is_object_of_backup(mark);
  const bool is_conflict = mark.starts_with(repository::conflict_mark_prefix);
  if (!is_of_backup && !is_conflict && !mark.starts_with(walstream::wal_mark_prefix)) return;
  repository::Journal journal(repository);
  const auto* backup = is_of_backup ? journal.state().find(backup_id) : nullptr;
  // An object that has expired in the meantime is not damaged.
  if (journal.is_gone(mark) || (is_of_backup && !backup_id.empty() && backup == nullptr) ||
      (journal.is_damaged(mark) && (backup == nullptr || backup->is_damaged)))
    return;
  if (is_conflict) repository.exclude_format_1_readers();
  repository::Verdict verdict{{mark}};
  if (backup != nullptr) verdict.damaged_backups.push_back(backup_id);
  journal.record(verdict);
} catch (const base::Error&) {
  return;  // The command reports the damage itself.
}

void record_losses(const repository::Repository& repository, const std::string& backup_id,
                   const archive::Losses& losses) {
  for (const auto& name : losses.causes()) {
    repository::DamageFound damage(name, "", "");
    damage.backup = backup_id;
    record_damage(repository, damage);
  }
}

}  // namespace barge::backup

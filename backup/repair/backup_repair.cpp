#include "backup/repair/backup_repair.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "backup/sync/backup_copy.h"
#include "base/damage.h"
#include "repository/repair/backup_mender.h"
#include "repository/repair/object_repair.h"
#include "repository/restore_pin.h"

namespace barge::backup {
namespace {

using repository::Backup;
using repository::Snapshot;

class BackupRepair {
 public:
  BackupRepair(const repository::Repository& repository, repository::Journal& journal,
               std::set<std::string> damaged, const repository::Repository* other,
               RepairReport& report, const engine::Context& context)
      : repository_(repository),
        journal_(journal),
        damaged_(std::move(damaged)),
        other_(other),
        report_(report),
        context_(context) {}

  void run() {
    std::vector<Backup> affected;
    std::vector<Backup> with_snapshot;
    for (const auto& backup : std::vector(journal_.backups())) {
      put_revision_in_place(backup.id);
      const auto snapshot = try_to_load(backup.id);
      if (snapshot && !find_cause(*snapshot, backup.id)) continue;
      affected.push_back(backup);
      if (snapshot) with_snapshot.push_back(backup);
    }
    if (affected.empty() && damaged_.empty()) return;
    auto losses = mend_backups(repository_, journal_, with_snapshot, damaged_, other_, context_);
    repository::Verdict verdict;
    // A copy reuses the blocks of the newest backup, so that backup comes first.
    for (const auto& backup : affected | std::views::reverse) {
      auto& lost = losses.try_emplace(backup.id, 1, archive::Loss{"."}).first->second;
      if (std::ranges::any_of(lost, &archive::Loss::is_of_entries) && copy_again(backup))
        lost.clear();
      (lost.empty() ? verdict.repaired_backups : verdict.damaged_backups).push_back(backup.id);
      if (!lost.empty()) report_.losses[backup.id] = std::move(lost);
    }
    update_marks(affected, verdict);
    journal_.record(verdict);
  }

 private:
  std::optional<Snapshot> try_to_load(const std::string& id) const {
    std::optional<Snapshot> snapshot;
    base::damage_in([&] { snapshot = Snapshot::load(repository_, id); });
    return snapshot;
  }

  // Returns a damaged pack or index object that the snapshot uses.
  std::optional<std::string> find_cause(const Snapshot& snapshot, const std::string& id) const {
    const auto names = snapshot.objects(id);
    for (const auto& name : names | std::views::drop(1))
      if (damaged_.contains(name)) return name;
    return std::nullopt;
  }

  // A client that could only append has left the revision beside the snapshot.
  void put_revision_in_place(const std::string& id) {
    const auto name = repository::snapshot_name(id);
    if (repository_.objects().list_revisions(name).empty() ||
        !repository::may_remove(repository_.store()))
      return;
    base::damage_in([&] {
      if (const auto stored = Snapshot::load_with_source(repository_, id).second)
        rewrite_from(repository_.objects(), name, {*stored, true});
    });
  }

  // Without its index, a backup can only be copied as a whole.
  bool copy_again(const Backup& backup) {
    if (other_ == nullptr) return false;
    repository::Journal others(*other_);
    const auto* const copy = others.state().find(backup.id);
    if (copy == nullptr) return false;
    repository::SnapshotOptions options{
        .reserve_bytes = 0, .original = *copy, .revision = repository::Revision()};
    options.original->origin = backup.origin;
    options.original->is_pinned = backup.is_pinned;
    options.original->pin_origin = backup.pin_origin;
    if (const auto snapshot = try_to_load(backup.id))
      options.revision = {snapshot->revision + 1, find_cause(*snapshot, backup.id).value_or("")};
    const repository::RestorePin pin(std::move(others), backup.id, context_);
    const engine::ChildContext child(context_);
    const auto problem =
        base::damage_in([&] { copy_backup(*other_, repository_, options, child.get()); });
    if (problem)
      context_.events.note(
          fmt::format("{} cannot help: {}", base::quote(other_->location()), *problem));
    return !problem;
  }

  void update_marks(const std::vector<Backup>& affected, repository::Verdict& verdict) {
    std::set<std::string> in_use;
    for (const auto& backup : affected) {
      const auto snapshot = try_to_load(backup.id);
      if (!snapshot) in_use.insert(repository::snapshot_name(backup.id).text());
      const auto names = snapshot ? snapshot->objects(backup.id) : std::vector<std::string>();
      if (snapshot) in_use.insert(names.begin() + 1, names.end());
    }
    for (const auto& name : damaged_) {
      if (in_use.contains(name)) {
        verdict.damaged_objects.push_back(name);
        continue;
      }
      report_.repaired.insert(name);
      verdict.valid_objects.push_back(name);
      if (!name.starts_with("snapshots/"))
        verdict.damaged_objects.push_back(std::string(repository::retired_mark_prefix) + name);
    }
  }

  const repository::Repository& repository_;
  repository::Journal& journal_;
  std::set<std::string> damaged_;
  const repository::Repository* other_;
  RepairReport& report_;
  const engine::Context& context_;
};

}  // namespace

void repair_backups(const repository::Repository& repository, repository::Journal& journal,
                    std::set<std::string> lost, const repository::Repository* other,
                    RepairReport& report, const engine::Context& context) {
  lost.insert(journal.state().damaged_objects.begin(), journal.state().damaged_objects.end());
  std::erase_if(lost,
                [](const std::string& name) { return !repository::is_object_of_backup(name); });
  BackupRepair(repository, journal, std::move(lost), other, report, context).run();
}

}  // namespace barge::backup

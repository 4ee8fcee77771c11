#include "repository/repair/journal_rebuild.h"

#include <algorithm>

#include "base/damage.h"
#include "repository/journal_objects.h"
#include "repository/repair/lost_records.h"
#include "repository/repair/object_repair.h"
#include "repository/snapshot/snapshot.h"

namespace barge::repository {
namespace {

using transport::ObjectName;

// Returns false if both copies of some record are lost.
bool restore_record_copies(const Repository& repository, const engine::Context& context,
                           JournalRepair& repair) {
  bool is_whole = true;
  for (const auto& fault : Journal(repository).check(context)) {
    const ObjectName name(fault.object);
    if (fault.other_copy) {
      rewrite_object(repository, name, fault.other_copy->encode().bytes(), Secrecy::metadata);
    } else if (fault.object.starts_with("summaries/")) {
      give_up_object(repository.store(), name);
    } else {
      is_whole = false;
    }
    repair.objects.push_back(fault.object);
  }
  return is_whole;
}

// The publish record of a backup of plain directories has little that its snapshot lacks.
std::optional<Backup> guess_record(const Repository& repository, const std::string& id,
                                   const Snapshot& snapshot) {
  if (repository.subject().value_or(Subject()).is_cluster() || snapshot.sections.size() != 1)
    return std::nullopt;
  const auto started = time_in_backup_id(id);
  return Backup{.id = id,
                .started = started,
                .finished = started,
                .files = snapshot.sections.front().files,
                .bytes = snapshot.sections.front().bytes};
}

void add_missing(std::vector<Record>& records, const std::vector<Record>& known) {
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (std::ranges::count(records, known[i].to_field(), &Record::to_field) == 0)
      records.insert(records.begin() + static_cast<std::ptrdiff_t>(std::min(i, records.size())),
                     known[i]);
  }
}

class Rebuilder {
 public:
  Rebuilder(const Repository& repository, const Journal& journal, const JournalState* other,
            JournalRepair& repair)
      : repository_(repository),
        journal_(journal),
        other_(other),
        repair_(repair),
        state_(journal.state()),
        of_format_1_(
            read_summary(repository, ObjectName(format_1_journal_name)).value_or(JournalState())) {}

  // Returns nothing if the journal's state needs no change.
  std::optional<JournalState> run() && {
    const auto inventory = Inventory::of(repository_);
    const auto snapshots = list_snapshots(repository_);
    for (const auto& [id, size] : snapshots) {
      if (state_.find(id) == nullptr && !journal_.is_gone(snapshot_name(id).text()))
        relist(id, inventory);
    }
    if (repair_.relisted.empty() && !repair_.had_lost_records) return std::nullopt;
    std::erase_if(state_.backups, [&](const Backup& backup) {
      const bool is_gone =
          journal_.has_lost_records() && !snapshots.contains(backup.id) && !backup.is_pinned;
      if (is_gone) repair_.delisted.push_back(backup.id);
      return is_gone;
    });
    merge(of_format_1_);
    for (const auto& backup : state_.backups) {
      base::damage_in([&] {
        const auto known =
            base::from_record<JournalState>(Snapshot::load(repository_, backup.id).journal);
        merge(known);
        // Only the newest backup before a loss knows which pins were still set.
        const auto* const next = &backup == &state_.backups.back() ? nullptr : &backup + 1;
        if (next == nullptr || (is_relisted(backup) && !is_relisted(*next))) copy_pins(known);
      });
    }
    if (other_ != nullptr) copy_pins(*other_);
    return std::move(state_);
  }

 private:
  std::optional<Backup> find_record(const std::string& id, const Snapshot& snapshot) const {
    if (snapshot.backup.text("id") == id) return base::from_record<Backup>(snapshot.backup);
    if (const auto* const known = of_format_1_.find(id)) return *known;
    const auto* const copy = other_ != nullptr ? other_->find(id) : nullptr;
    if (copy == nullptr) return guess_record(repository_, id, snapshot);
    auto backup = *copy;
    if (backup.origin == repository_.id()) backup.origin.clear();
    return backup;
  }

  // A backup is not published if one of its objects has expired while it ran.
  void relist(const std::string& id, const Inventory& inventory) {
    std::optional<Snapshot> snapshot;
    base::damage_in([&] { snapshot = Snapshot::load(repository_, id); });
    const bool has_other_copy = other_ != nullptr && other_->find(id) != nullptr;
    const bool may_be_lost =
        repair_.had_lost_records || journal_.backups().empty() || has_other_copy;
    if (!snapshot || (snapshot->find_missing(inventory) && !may_be_lost)) return;
    auto backup = find_record(id, *snapshot);
    if (!backup) return repair_.without_record.push_back(id);
    backup->key_number = snapshot->key_number;
    backup->is_damaged = false;
    backup->verified.reset();
    auto& backups = state_.backups;
    const auto later = std::ranges::find_if(
        backups, [&](const Backup& each) { return each.started > backup->started; });
    backups.insert(later, *backup);
    if (!backup->origin.empty()) state_.copied.insert(id);
    if (!state_.first_published) state_.first_published = backup->finished;
    repair_.relisted.push_back(id);
  }

  bool is_relisted(const Backup& backup) const {
    return std::ranges::count(repair_.relisted, backup.id) > 0;
  }

  void merge(const JournalState& known) {
    add_missing(state_.adoptions, known.adoptions);
    add_missing(state_.removed_branches, known.removed_branches);
    for (const auto& [log, position] : known.horizons)
      state_.horizons[log] = std::max(state_.horizons[log], position);
  }

  void copy_pins(const JournalState& known) {
    for (auto& backup : state_.backups) {
      const auto* const same = known.find(backup.id);
      if (same == nullptr || !same->is_pinned || backup.is_pinned ||
          state_.unpinned.contains(backup.id))
        continue;
      backup.is_pinned = true;
      backup.pin_origin = same->pin_origin == repository_.id() ? "" : same->pin_origin;
    }
  }

  const Repository& repository_;
  const Journal& journal_;
  const JournalState* other_;
  JournalRepair& repair_;
  JournalState state_;
  JournalState of_format_1_;
};

}  // namespace

JournalRepair repair_journal(const Repository& repository, const JournalState* other,
                             const engine::Context& context) {
  JournalRepair of_copies;
  of_copies.had_lost_records = !restore_record_copies(repository, context, of_copies);
  Journal journal(repository);
  look_for_lost_records(repository, journal);
  of_copies.had_lost_records |= journal.has_lost_records();
  while (true) {
    auto repair = of_copies;
    auto state = Rebuilder(repository, journal, other, repair).run();
    if (!state) return repair;
    for (std::uint64_t number = 0; auto& backup : state->backups)
      number = backup.number = std::max(number + 1, std::min(backup.number, journal.number()));
    if (journal.try_rebuild(*state)) return repair;
  }
}

}  // namespace barge::repository

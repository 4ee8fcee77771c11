#include "backup/repair/repair.h"

#include <fmt/format.h>

#include <algorithm>

#include "backup/health/audit.h"
#include "backup/health/side_records.h"
#include "backup/repair/backup_repair.h"
#include "backup/repair/wal_repair.h"
#include "base/damage.h"
#include "base/text.h"
#include "repository/lock.h"
#include "repository/repair/object_repair.h"
#include "repository/repair/vital_copies.h"
#include "repository/snapshot/snapshot.h"
#include "walstream/segments/wal_archive.h"

namespace barge::backup {
namespace {

using repository::Depth;
using repository::Journal;
using repository::Repository;
using transport::ObjectName;

void repair_side_records(const Repository& repository, const Repository* other,
                         RepairReport& report, const engine::Context& context) {
  for (const auto& text : find_lost_side_records(repository, {}, context)) {
    const ObjectName name(text);
    const auto kind = side_record_kind(text);
    if (kind == SideRecord::history) continue;  // This is repaired along with its WAL.
    std::optional<base::Buffer> content;
    if (kind == SideRecord::marker) {
      content.emplace();
    } else if (other != nullptr &&
               (text.starts_with("adopted/") || text.find("wal/other/") != text.npos)) {
      base::damage_in([&] { content = other->get(name, walstream::largest_small_file_bytes); });
    }
    if (content) {
      rewrite_object(repository, name, content->bytes(), repository::Secrecy::metadata);
      report.repaired.insert(text);
    } else {
      repository::give_up_object(repository.store(), name);
      report.given_up.push_back(text);
    }
  }
}

// Everything else is read through these objects, so they come first.
void repair_records(const Repository& repository, const Repository* other, RepairReport& report,
                    const engine::Context& context) {
  const auto add = [&](const std::vector<std::string>& names) {
    report.repaired.insert(names.begin(), names.end());
  };
  const auto others = other != nullptr ? std::optional(Journal(*other).state()) : std::nullopt;
  report.journal = repair_journal(repository, others ? &*others : nullptr, context);
  add(report.journal.objects);
  for (const auto& id : report.journal.without_record) {
    report.problems.push_back(fmt::format(
        "the record of the backup {0} is lost, so only 'barge extract --backup {0}' can read it",
        id));
  }
  add(restore_copies(repository));
  repair_side_records(repository, other, report, context);
}

// Rewrites what parity or a replacement can give back. Returns the objects that are beyond that.
std::set<std::string> heal_objects(const Repository& repository, Journal& journal,
                                   RepairReport& report, const engine::Context& context) {
  const auto& objects = repository.objects();
  auto names = objects.healed();
  repository::Verdict verdict;
  for (const auto& mark : journal.state().damaged_objects) {
    const auto name = repairable_object_of(mark);
    if (!name || !ObjectName::is_valid(*name)) continue;
    if (*name != mark) names.insert(*name);
    verdict.valid_objects.push_back(mark);
  }
  // A replacement from a client that could only append is put in its place.
  std::vector<ObjectName> replacements;
  repository.store().list(
      repository::replacements_prefix,
      [&](const ObjectName& name, std::uint64_t /*size*/) { replacements.push_back(name); });
  if (!replacements.empty() && !repository::may_remove(repository.store())) replacements.clear();
  for (const auto& each : replacements) {
    const auto name = repository::original_of(each.text());
    if (ObjectName::is_valid(name)) names.insert(name);
    if (!base::is_one_of(name, repository::identity_names)) continue;
    repository.identity().write_to(*repository.store().replace(ObjectName(name)));
    repository.store().remove(each);
  }
  std::set<std::string> lost;
  for (const auto& name : names) {
    context.cancellation.check();
    if (base::is_one_of(name, repository::identity_names)) continue;
    const auto problem = base::damage_in([&] {
      if (heal_object(objects, ObjectName(name))) report.repaired.insert(name);
    });
    if (problem) lost.insert(name);
  }
  for (const auto& name : names) objects.forget_healed(ObjectName(name));
  if (!verdict.is_empty()) journal.record(verdict);
  return lost;
}

void repair_content(const Repository& repository, const Repository* other, MissingWal missing_wal,
                    RepairReport& report, const engine::Context& context) {
  Journal journal(repository);
  const auto lost = heal_objects(repository, journal, report, context);
  repair_backups(repository, journal, lost, other, report, context);
  if (repository.subject().value_or(repository::Subject()).is_cluster())
    repair_wal(repository, journal, lost, other, missing_wal, report, context);
}

void check_same_subject(const Repository& repository, const Repository& other) {
  other.require_content_key();
  const auto subject = repository.subject();
  if (!subject || !other.subject() || subject == other.subject()) return;
  base::throw_usage(fmt::format("{} does not hold the same cluster as {}",
                                base::quote(other.location()), base::quote(repository.location())),
                    "name a repository that 'barge sync' has kept in step with it");
}

}  // namespace

RepairReport repair(const Repository& repository, const Repository* other,
                    std::chrono::milliseconds wait, const engine::Context& context) {
  if (other != nullptr) check_same_subject(repository, *other);
  const auto lock = lock_repository(repository, "repair", wait, context.cancellation);
  RepairReport report;
  repair_records(repository, other, report, context);
  const auto depth = repository.can_read_content() ? Depth::full : Depth::quick;
  audit_repository(repository, "", depth, context);
  repair_content(repository, other, MissingWal::copy, report, context);

  const auto after = audit_repository(repository, "", Depth::quick, context);
  for (const auto& object : after.findings.objects) {
    const auto has_losses = [&](const std::string& id) { return report.losses.contains(id); };
    const bool is_of_backup = object.name.find('/') != std::string::npos &&
                              std::ranges::any_of(object.backups, has_losses);
    if (!is_of_backup) report.problems.push_back(object.problem);
  }
  if (after.refusal && report.is_whole())
    report.problems.push_back(fmt::format("a restore would be refused: {}", after.refusal->what()));
  return report;
}

bool needs_repair(const Repository& repository) {
  const Journal journal(repository);
  const auto is_of_damage = [](const std::string& mark) {
    return repairable_object_of(mark) || repository::is_object_of_backup(mark) ||
           mark.starts_with(walstream::wal_mark_prefix);
  };
  if (journal.has_lost_records() ||
      std::ranges::any_of(journal.state().damaged_objects, is_of_damage) ||
      !repository.objects().healed().empty() || !find_lost_copies(repository).empty())
    return true;
  // An interrupted run can leave one snapshot that the journal does not list.
  auto unlisted = repository::list_snapshots(repository);
  for (const auto& backup : journal.backups())
    if (unlisted.erase(backup.id) == 0) return true;
  std::erase_if(unlisted, [&](const auto& each) {
    return journal.is_gone(repository::snapshot_name(each.first).text());
  });
  if (unlisted.size() > 1) return true;
  bool is_complete = journal.backups().empty();
  base::damage_in([&] {
    is_complete = is_complete || repository::Snapshot::load(repository, journal.backups().back().id)
                                     .is_whole_in(repository::Inventory::of(repository));
  });
  return !is_complete;
}

RepairReport repair_known_damage(const Repository& repository, const Repository& other,
                                 const engine::Context& context) {
  RepairReport report;
  repair_records(repository, &other, report, context);
  // The check must not count in the progress of the caller's own work.
  base::Events silence;
  audit_repository(repository, "", Depth::quick, context.for_side_work(silence));
  repair_content(repository, &other, MissingWal::leave, report, context);
  return report;
}

}  // namespace barge::backup

#include "backup/health/audit.h"

#include <fmt/format.h>

#include "backup/catalog/conflicts.h"
#include "backup/catalog/present.h"
#include "backup/health/restore_check.h"
#include "backup/health/side_records.h"
#include "backup/health/wal_check.h"
#include "repository/repair/lost_records.h"
#include "repository/repair/vital_copies.h"
#include "repository/snapshot/object_id.h"
#include "walstream/segments/minimal_wal.h"

namespace barge::backup {
namespace {

// A failure to record is not fatal, so that a read-only repository can still be verified.
void record(repository::Journal& journal, const repository::Verdict& verdict,
            base::Events& events) try {
  if (verdict.is_empty()) return;
  journal.record(verdict);
} catch (const base::Error& error) {
  const auto message = fmt::format("the result is not recorded: {}", error.what());
  if (verdict.sample_position && verdict.damaged_objects.empty()) {
    events.warn(message, "so the next run reads the same sample again");
  } else if (verdict.damaged_objects.empty()) {
    events.note(message);
  } else {
    events.warn(message, "until it is recorded, new backups may reuse the damaged objects");
  }
}

// Records where WAL with wal_level = minimal starts. `check` then knows of that WAL even if its
// writer has left no record.
void record_minimal_wal(const Catalog& catalog, walstream::Position start,
                        base::Events& events) try {
  walstream::store_minimal_wal_start(catalog.wal().archive(), start);
} catch (const base::Error& error) {
  events.note(fmt::format("the result is not recorded: {}", error.what()));
}

// Finds snapshots that the journal does not list. The last records of a journal can be lost without
// leaving a gap in the record numbers.
void find_unlisted_snapshots(const repository::Repository& repository, repository::Journal& journal,
                             Audit& audit) {
  const auto snapshots = repository::list_snapshots(repository);
  journal.catch_up();
  look_for_lost_records(repository, journal);
  std::vector<std::string> names;
  for (const auto& [id, size] : snapshots) {
    const auto name = repository::snapshot_name(id).text();
    if (!journal.is_gone(name) && journal.state().find(id) == nullptr &&
        repository.store().get(repository::snapshot_name(id), {0, 0}))
      names.push_back(name);
  }
  for (const auto& name : names) {
    const auto problem = "the journal has no record of " + base::quote(name);
    if (journal.has_lost_records() || (journal.backups().empty() && names.size() > 1)) {
      audit.findings.objects.push_back({name, problem});
    } else {
      audit.unlisted.push_back(
          problem + ": that backup was interrupted just before it finished, or its record is lost");
    }
  }
}

void audit_generation(const Catalog& catalog, repository::Journal& journal,
                      const repository::Sample* sample, Audit& audit, std::set<std::string>& marks,
                      const engine::Context& context) {
  const auto& archive = catalog.wal().archive();
  auto faults = check_wal(catalog, sample, context);
  for (const auto& fault : faults) marks.insert(archive.mark_of(fault.name));
  std::ranges::move(check_gaps(catalog), std::back_inserter(faults));
  for (auto& fault : faults) {
    if (catalog.generations().all().size() > 1)
      fault.problem += fmt::format(", in generation {}", catalog.generation().number);
    audit.findings.objects.push_back(std::move(fault));
  }
  // Record the conflicts, because a command with a write-only key cannot detect them.
  std::vector<std::string> conflicts;
  for (const auto& each : catalog.backups())
    if (each.conflict == Conflict::open && !has_conflict_mark(journal, each.backup.id))
      conflicts.push_back(std::string(repository::conflict_mark_prefix) + each.backup.id);
  record(journal, {conflicts}, context.events);
}

void audit_cluster(const repository::Repository& repository, repository::Journal& journal,
                   const repository::Sample* sample, Audit& audit, const engine::Context& context) {
  const bool reads_content = sample != nullptr && sample->is_everything();
  const auto depth = reads_content ? repository::Depth::full : repository::Depth::quick;
  std::set<std::string> marks;
  const walstream::Generations generations(repository, journal);
  for (const auto& generation : generations.all()) {
    const auto journal_at_start = journal;
    const Catalog catalog(
        repository, journal_at_start, context.cancellation, generation.id,
        reads_content ? ComparedBackups::all_backups : ComparedBackups::newest_backups);
    audit_generation(catalog, journal, sample, audit, marks, context);
    if (!catalog.is_present() || journal_at_start.backups().empty()) continue;
    const auto refused = check_default_restore(
        catalog, journal_at_start, repository::Inventory::of(repository), depth, context);
    if (!refused) continue;
    audit.refusal = refused->error;
    if (!refused->mark.empty()) marks.insert(refused->mark);
    if (refused->minimal_wal_start)
      record_minimal_wal(catalog, *refused->minimal_wal_start, context.events);
  }
  repository::Verdict verdict{{marks.begin(), marks.end()}};
  for (const auto& mark : journal.state().damaged_objects) {
    if (reads_content && mark.starts_with(walstream::wal_mark_prefix) && !marks.contains(mark))
      verdict.valid_objects.push_back(mark);
  }
  record(journal, verdict, context.events);
}

void add_finding(Audit& audit, const std::string& name, const std::string& problem) {
  auto& objects = audit.findings.objects;
  if (std::ranges::count(objects, name, &repository::DamagedObject::name) == 0)
    objects.push_back({name, fmt::format("the object {} {}", base::quote(name), problem)});
}

// Reports and marks the side records and the healed objects. With `sample`, it also removes those
// marks from the objects in the sample that are intact by now.
repository::Verdict audit_remaining_objects(const repository::Repository& repository,
                                            const repository::Journal& journal,
                                            const repository::Sample* sample, Audit& audit,
                                            const engine::Context& context) {
  const auto& earlier = audit.findings.verdict.damaged_objects;
  std::set<std::string> marks;
  for (const auto& name : sample != nullptr ? find_lost_side_records(repository, *sample, context)
                                            : std::vector<std::string>()) {
    add_finding(audit, name, "is damaged");
    marks.insert(name);
  }
  for (const auto& name : repository.objects().healed()) {
    add_finding(audit, name, "is damaged, but nothing is lost yet");
    marks.insert(std::string(repository::healed_mark_prefix) + name);
    repository.objects().forget_healed(transport::ObjectName(name));
  }
  repository::Verdict verdict{{marks.begin(), marks.end()}};
  for (const auto& mark : journal.state().damaged_objects) {
    const auto name = repairable_object_of(mark);
    if (name && sample != nullptr && sample->includes(*name) && !marks.contains(mark) &&
        std::ranges::count(earlier, mark) == 0 &&
        (sample->is_last() || !name->starts_with("journal/")))
      verdict.valid_objects.push_back(mark);
  }
  return verdict;
}

}  // namespace

std::optional<std::string> repairable_object_of(const std::string& mark) {
  if (mark.starts_with(repository::healed_mark_prefix))
    return mark.substr(repository::healed_mark_prefix.size());
  if (mark.starts_with("journal/") || mark.starts_with("summaries/") || side_record_kind(mark))
    return mark;
  return std::nullopt;
}

Audit audit_repository(const repository::Repository& repository, const std::string& id,
                       repository::Depth depth, const engine::Context& context, double share) {
  const bool reads_content = depth == repository::Depth::full;
  if (reads_content) repository.require_content_key();
  const auto subject = repository.subject();
  repository::Journal journal(repository);
  const auto backups =
      id.empty() ? journal.backups()
                 : std::vector{find_backup(repository, journal, id, context.cancellation)};
  const auto sample = share < 1
                          ? repository::Sample(repository, journal.state().sample_position, share)
                          : repository::Sample();
  Audit audit{backups.size(),
              repository::verify_backups(repository, journal, backups, depth, context, sample)};
  audit.is_last_sample = sample.is_last();
  record(journal, audit.findings.verdict, context.events);
  const auto* const read_in_full = reads_content && id.empty() ? &sample : nullptr;
  if (id.empty()) {
    find_unlisted_snapshots(repository, journal, audit);
    if (subject && subject->is_cluster())
      audit_cluster(repository, journal, read_in_full, audit, context);
    for (const auto& name : repository::find_lost_copies(repository))
      repository.objects().note_healed(transport::ObjectName(name));
  }
  auto verdict = audit_remaining_objects(repository, journal, read_in_full, audit, context);
  if (share < 1) {
    verdict.sample_position = sample.next_start();
    verdict.completes_samples = sample.is_last() && audit.findings.objects.empty();
  }
  record(journal, verdict, context.events);
  return audit;
}

}  // namespace barge::backup

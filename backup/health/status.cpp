#include "backup/health/status.h"

#include <algorithm>
#include <future>
#include <ranges>

#include "backup/catalog/branches.h"
#include "backup/catalog/present.h"
#include "backup/catalog/wal_times.h"
#include "backup/health/audit.h"
#include "backup/health/restore_check.h"
#include "backup/retention/retention.h"
#include "base/damage.h"
#include "repository/repair/lost_records.h"
#include "repository/repair/vital_copies.h"
#include "repository/snapshot/snapshot.h"

namespace barge::backup {
namespace {

// A backup whose objects are missing from the listings is reported as damaged at once, without
// waiting for `verify`.
void add_backups(Status& status, const repository::Repository& repository,
                 repository::Journal journal, const repository::Inventory& inventory) {
  const auto snapshots = repository::list_snapshots(repository);
  for (const auto& [id, size] : inventory.packs) status.backup_bytes += size;
  for (const auto& [id, size] : inventory.indexes) status.backup_bytes += size;
  for (const auto& [id, size] : snapshots) status.backup_bytes += size;

  for (auto& backup : status.journal.backups) {
    backup.is_pinned = backup.is_pinned || journal.is_held_for_good(backup.id);
    bool is_complete = snapshots.contains(backup.id);
    if (is_complete && &backup == &status.journal.backups.back()) {
      is_complete = false;
      base::damage_in([&] {
        is_complete = !repository::Snapshot::load(repository, backup.id).find_missing(inventory);
      });
    }
    if (is_complete) continue;
    journal.catch_up();
    backup.is_damaged = backup.is_damaged || journal.state().find(backup.id) != nullptr;
  }
  for (const auto& name : status.journal.damaged_objects)
    if (repository::is_object_of_backup(name)) status.damage.push_back(name);
  look_for_lost_records(repository, journal);
  if (journal.has_lost_records()) status.damage.emplace_back("journal/");
  if (repository.has_lost_subject()) status.damage.emplace_back("subject");
}

void add_repairable(Status& status, const repository::Repository& repository) {
  status.repairable = repository.objects().healed();
  for (auto& name : repository::find_lost_copies(repository))
    status.repairable.insert(std::move(name));
  for (const auto& mark : status.journal.damaged_objects) {
    const auto name = repairable_object_of(mark);
    // Apart from the journal's records, an object that is gone has expired.
    if (name && transport::ObjectName::is_valid(*name) &&
        (name->starts_with("journal/") ||
         repository.store().get(transport::ObjectName(*name), {0, 0})))
      status.repairable.insert(*name);
  }
}

void add_wal(Status& status, const Catalog& catalog) {
  const auto& wal = catalog.wal();
  const auto size = wal.segment_size();
  const auto root = catalog.generation().root();
  for (const auto& receiver : wal.receivers()) {
    const auto timeline = wal.received_end_of(receiver).timeline;
    const bool is_on_current_history =
        timeline == Timeline{} ||
        std::ranges::count(status.present, timeline, &TimelineHistory::timeline) > 0;
    status.receivers.push_back(
        {receiver, catalog.generation().number, catalog.is_present() && is_on_current_history});
  }
  for (const auto& [name, problem] : wal.damage()) status.damage.push_back(root + name);
  const auto prefix = wal.archive().mark_of("");
  for (const auto& mark : status.journal.damaged_objects) {
    const auto id =
        mark.starts_with(prefix) ? size.parse_name(mark.substr(prefix.size())) : std::nullopt;
    if (id && id->start >= catalog.horizon(id->timeline) && !catalog.is_removed(id->timeline))
      status.damage.push_back(root + size.name_of(*id));
  }
  for (const auto timeline : catalog.timelines()) {
    for (const auto& segment : wal.list_once(timeline)) {
      status.wal_bytes += segment.stored_bytes;
      ++status.wal_segments;
      if (segment.is_contradicted) status.damage.push_back(root + size.name_of(segment.id));
    }
  }
  std::set<std::string> damaged;
  for (const auto& backup : status.journal.backups)
    if (backup.is_damaged) damaged.insert(backup.id);
  std::ranges::move(find_windows(catalog, damaged), std::back_inserter(status.windows));
  for (const auto& each : catalog.backups())
    if (!catalog.is_present() || !is_of_present(each, status.present))
      status.other_backups.insert(each.backup.id);
}

void add_other_branches(Status& status, const Catalog& catalog, const Branches& branches) {
  for (const auto& history : catalog.lines()) {
    if (std::ranges::count(status.present, history) > 0) continue;
    const auto fork = branches.compare(history, status.present.front());
    OtherBranch branch{history.timeline(), fork.position};
    for (const auto& each : catalog.backups())
      if (each.record.stop_timeline == history.timeline() && !is_of_present(each, status.present))
        ++branch.backups;
    if (branch.backups > 0 || fork.has_old_side_continued || fork.new_side == history)
      status.other_branches.push_back(branch);
  }
}

std::string last_pushed_segment_name(const Catalog& catalog) {
  const auto& ends = catalog.wal().recorded_ends();
  return ends.empty() ? "" : catalog.wal().segment_size().name_of(ends.back());
}

void add_former_generation(Status& status, const Catalog& catalog) {
  add_wal(status, catalog);
  const auto has_commits_since_adoption = [&](const TimelineHistory& history) {
    return last_commit(catalog, history.spans().back()) > catalog.generations().last_adopted();
  };
  if (std::ranges::any_of(catalog.lines(), has_commits_since_adoption)) {
    status.active_former_generations.push_back({catalog.generation().number,
                                                catalog.generation().subject,
                                                last_pushed_segment_name(catalog)});
  }
}

void add_current_generation(Status& status, const Catalog& catalog) {
  const Branches branches(catalog);
  status.subject = catalog.generation().subject;
  status.generation = catalog.generation().number;
  status.generation_count = catalog.generations().all().size();
  status.present = branches.find_present();
  status.last_pushed = last_pushed_segment_name(catalog);
  add_wal(status, catalog);
  if (status.present.empty()) return;
  add_other_branches(status, catalog, branches);
  const auto& history = status.present.front();
  status.present_end = catalog.reach(history);
  status.gaps = find_gaps(catalog);
  // Ignore the harmless gaps of an abandoned branch, because no new backup will ever supersede
  // them.
  std::erase_if(status.gaps, [&](const WalGap& gap) {
    const auto* span = history.find(gap.timeline);
    return !gap.is_fault() && (span == nullptr || span->end <= gap.begin);
  });
  const auto& segments = catalog.wal().list_once(history.timeline());
  status.has_stranded_wal =
      !segments.empty() && std::ranges::none_of(status.windows, [&](const Window& window) {
        return window.timeline == history.timeline() && window.end >= segments.back().end();
      });
}

// Sorts the receivers with the latest report first. A record that is dated in the future is dropped
// once another receiver has reached the same WAL position.
void order_receivers(std::vector<ReceiverStatus>& receivers) {
  const auto horizon = base::now() + clock_slack;
  const auto end_of = [](const ReceiverStatus& each) {
    return std::tuple(each.generation, each.timeline, each.stored_end);
  };
  const auto all = receivers;
  std::erase_if(receivers, [&](const ReceiverStatus& each) {
    return each.time > horizon && std::ranges::any_of(all, [&](const ReceiverStatus& other) {
             return other.time <= horizon && end_of(other) >= end_of(each);
           });
  });
  std::ranges::stable_sort(receivers, std::greater(), &ReceiverStatus::time);
}

void add_cluster(Status& status, const repository::Repository& repository,
                 const repository::Journal& journal, const repository::Inventory& inventory,
                 const engine::Context& context) {
  const Catalog catalog(repository, journal, context.cancellation);
  add_current_generation(status, catalog);
  if (auto refused =
          check_default_restore(catalog, journal, inventory, repository::Depth::quick, context))
    status.refusal = std::move(refused->error);
  for (const auto& generation : catalog.generations().all() | std::views::drop(1))
    add_former_generation(status,
                          Catalog(repository, journal, context.cancellation, generation.id));
  std::ranges::stable_sort(status.windows, {}, &Window::generation);
  order_receivers(status.receivers);
  // A receiver that has moved to another generation has a record in both. Keep only the latest.
  std::set<std::string> seen;
  std::erase_if(status.receivers,
                [&](const ReceiverStatus& each) { return !seen.insert(each.spool_id).second; });
  std::ranges::sort(status.damage);
  status.damage.erase(std::unique(status.damage.begin(), status.damage.end()), status.damage.end());
}

}  // namespace

const repository::Backup* Status::newest_valid_backup() const {
  for (const auto& backup : journal.backups | std::views::reverse)
    if (!backup.is_damaged && !other_backups.contains(backup.id)) return &backup;
  return nullptr;
}

bool Status::is_second() const {
  return !journal.backups.empty() && !journal.backups.back().origin.empty() &&
         (receivers.empty() || main_receiver()->is_copy);
}

const ReceiverStatus* Status::main_receiver() const {
  const auto found = std::ranges::find(receivers, true, &ReceiverStatus::is_on_current_history);
  return found != receivers.end() ? &*found : receivers.empty() ? nullptr : &receivers.front();
}

// The time is capped at the time of the receiver's report, so that a server whose clock is ahead
// cannot hide a dead receiver.
std::optional<base::Time> Status::caught_up() const {
  std::optional<base::Time> latest;
  for (const auto& receiver : receivers) {
    // A receiver that streams another timeline history says nothing about the current history.
    if (receiver.is_on_current_history || !receiver.is_streaming)
      latest = std::max(latest, std::min(receiver.caught_up, std::optional(receiver.time)));
  }
  return latest;
}

Status read_status(const repository::Repository& repository, const engine::Context& context) {
  auto runs = std::async(std::launch::async, [&] { return read_latest_runs(repository); });
  const repository::Journal journal(repository);
  Status status{.subject = repository.subject().value_or(repository::Subject()),
                .is_encrypted = repository.is_encrypted(),
                .journal = journal.state()};
  status.space = repository.store().space();
  const auto inventory = repository::Inventory::of(repository);
  add_backups(status, repository, journal, inventory);
  if (status.subject.is_cluster()) add_cluster(status, repository, journal, inventory, context);
  status.runs = runs.get();
  add_repairable(status, repository);
  status.former_keys = find_former_key_reach(repository, journal.state(), base::now());
  return status;
}

}  // namespace barge::backup

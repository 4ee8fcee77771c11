#include "backup/retention/stored_objects.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/damage.h"
#include "repository/snapshot/checkpoints.h"

namespace barge::backup {

using repository::Snapshot;
using transport::ObjectName;

StoredObjects::StoredObjects(const repository::Repository& repository,
                             const repository::Journal& journal)
    : repository_(repository), journal_(journal) {
  const auto inventory = repository::Inventory::of(repository);
  for (const auto& [id, size] : inventory.packs) sizes_[pack_name(id).text()] = size;
  for (const auto& [id, size] : inventory.indexes) sizes_[index_name(id).text()] = size;
  for (const auto* const prefix : {"checkpoints/", repository::replacements_prefix})
    repository.store().list(
        prefix, [&](const ObjectName& name, std::uint64_t size) { sizes_[name.text()] = size; });
  repository.objects().forget_revisions();
  for (const auto& [id, size] : repository::list_snapshots(repository)) {
    snapshots_.push_back(id);
    sizes_[repository::snapshot_name(id).text()] = size;
    receipts_[id] = repository.store().time_of_receipt(repository::snapshot_name(id));
  }
}

std::optional<base::Time> StoredObjects::time_of_receipt(const std::string& id) const {
  const auto found = receipts_.find(id);
  return found == receipts_.end() ? std::nullopt : found->second;
}

std::set<std::string> StoredObjects::find_needed(const std::set<std::string>& expiring,
                                                 const base::Cancellation& cancellation) const {
  std::set<std::string> ids(snapshots_.begin(), snapshots_.end());
  for (const auto& backup : journal_.backups()) ids.insert(backup.id);
  std::set<std::string> needed;
  for (const auto& id : ids) {
    if (expiring.contains(id)) continue;
    cancellation.check();
    needed.insert(repository::snapshot_name(id).text());
    const auto problem = base::damage_in([&] {
      for (const auto& snapshot : Snapshot::load_every_revision(repository_, id))
        for (auto& name : snapshot.objects(id)) needed.insert(std::move(name));
    });
    if (!problem || journal_.state().find(id) == nullptr) continue;
    throw base::Error(
        base::ErrorKind::damaged, "nothing can expire, because " + *problem,
        fmt::format("run 'barge repair --from' with a second repository, or run 'barge backup' and "
                    "'barge expire --backup {}'",
                    id));
  }

  const auto prefix = repository::checkpoint_prefix(
      journal_.backups().empty() ? 0 : journal_.backups().back().number);
  for (auto each = sizes_.lower_bound(prefix);
       each != sizes_.end() && each->first.starts_with(prefix); ++each) {
    needed.insert(each->first);
    base::damage_in([&] {
      const auto bytes =
          repository_.get(ObjectName(each->first), repository::largest_snapshot_bytes);
      if (!bytes) return;
      const auto partial = Snapshot::decode(bytes->bytes());
      for (const auto& [id, use] : partial.packs) needed.insert(pack_name(id).text());
      for (const auto& [id, size] : partial.indexes) needed.insert(index_name(id).text());
    });
  }
  // A replacement stays as long as the object that it stands in for.
  for (auto each = sizes_.lower_bound(repository::replacements_prefix);
       each != sizes_.end() && each->first.starts_with(repository::replacements_prefix); ++each) {
    const auto original = repository::original_of(each->first);
    if (needed.contains(original) || (!has(original) && ObjectName::is_valid(original) &&
                                      repository_.store().get(ObjectName(original), {0, 0})))
      needed.insert(each->first);
  }
  return needed;
}

std::vector<StoredObject> StoredObjects::find_unreferenced(
    const std::set<std::string>& expiring, const base::Cancellation& cancellation) const {
  const auto needed = find_needed(expiring, cancellation);
  std::vector<StoredObject> objects;
  for (const auto& [name, bytes] : sizes_)
    if (!needed.contains(name)) objects.push_back({name, bytes});
  // Damaged objects that are already missing expire too, so that the journal drops their damage
  // marks.
  for (const auto& mark : journal_.state().damaged_objects) {
    const auto name = mark.starts_with(repository::retired_mark_prefix)
                          ? mark.substr(repository::retired_mark_prefix.size())
                          : mark;
    if (repository::is_object_of_backup(name) && !has(name) && !needed.contains(name))
      objects.push_back({name});
  }
  std::ranges::stable_partition(
      objects, [](const auto& object) { return object.name.starts_with("snapshots/"); });
  return objects;
}

}  // namespace barge::backup

#include "repository/repair/revision.h"

#include "repository/repair/object_repair.h"

namespace barge::repository {

void store_revision(Uploads& uploads, Journal& journal, const std::string& backup_id,
                    Snapshot snapshot, const Revision& revision) {
  const auto& repository = uploads.repository();
  const auto name = snapshot_name(backup_id);
  const bool is_missing = !repository.store().get(name, {0, 0});
  const auto stored = is_missing ? name : new_replacement_name(name);
  snapshot.revision = revision.number;
  snapshot.revises_for = revision.damaged_object;
  uploads.put(begin_snapshot(repository, backup_id, stored), snapshot.encode().bytes());
  uploads.wait();
  repository.objects().forget_revisions();
  // An expiry that has planned without the revision must plan again after this record.
  journal.record(Verdict{.valid_objects = {name.text()}}, snapshot.objects(backup_id));
  if (!is_missing && may_remove(repository.store()))
    rewrite_from(repository.objects(), name, {stored});
}

}  // namespace barge::repository

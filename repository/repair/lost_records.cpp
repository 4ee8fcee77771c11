#include "repository/repair/lost_records.h"

#include <algorithm>
#include "base/damage.h"
#include "base/fields.h"
#include "repository/snapshot/snapshot.h"

namespace barge::repository {

// A run that is interrupted just before its record leaves an unlisted snapshot too. But no other
// snapshot says that the journal has listed that one.
void look_for_lost_records(const Repository& repository, Journal& journal) {
  if (repository.has_former_key()) return;
  const auto snapshots = list_snapshots(repository);
  const auto is_unlisted = [&](const std::string& id) {
    return snapshots.contains(id) && journal.state().find(id) == nullptr &&
           !journal.is_gone(snapshot_name(id).text());
  };
  for (const auto& each : snapshots) {
    if (!is_unlisted(each.first)) continue;
    base::damage_in([&] {
      const auto then =
          base::from_record<JournalState>(Snapshot::load(repository, each.first).journal);
      journal.catch_up();
      if (std::ranges::any_of(then.backups, is_unlisted, &Backup::id)) journal.note_lost_records();
    });
  }
}

}  // namespace barge::repository

#pragma once

// The backups that belong to the cluster as it is now, for commands that take "the newest".

#include "backup/catalog/catalog.h"

namespace barge::backup {

// Whether a restore along one of the `present` histories could start from the backup.
bool is_of_present(const ClusterBackup& backup, const std::vector<TimelineHistory>& present);

// Like Journal::find, but an empty id and "latest" skip the backups of other histories. Throws
// TwoHistories if the present history cannot be determined.
const repository::Backup& find_backup(const repository::Repository& repository,
                                      const repository::Journal& journal, const std::string& id,
                                      const base::Cancellation& cancellation);

// Returns a sentence that says why a default restore does not use the backup, or an empty string.
std::string explain_if_passed_over(const repository::Journal& journal, const std::string& id,
                                   const base::Cancellation& cancellation);

}  // namespace barge::backup

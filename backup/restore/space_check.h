#pragma once

#include "backup/restore/plan.h"
#include "backup/restore/restore_destination.h"

namespace barge::backup {

// Throws unless the destination has room for the backup's files, if `writes_files`, and for the
// WAL.
void check_space(const repository::Repository& repository, const Plan& plan,
                 const RestoreDestination& destination, bool writes_files, bool copies_wal);

}  // namespace barge::backup

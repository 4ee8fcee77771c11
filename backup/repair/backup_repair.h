#pragma once

#include "backup/repair/repair.h"

namespace barge::backup {

// Makes the backups independent of the packs, index objects and snapshots that are in `lost` or
// that the journal marks as damaged, and records the result. `other` may be null.
void repair_backups(const repository::Repository& repository, repository::Journal& journal,
                    std::set<std::string> lost, const repository::Repository* other,
                    RepairReport& report, const engine::Context& context);

}  // namespace barge::backup

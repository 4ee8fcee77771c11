#pragma once

#include "backup/repair/repair.h"

namespace barge::backup {

enum class MissingWal : bool { leave, copy };

// Stores again the WAL files that are in `lost` or that the journal marks as damaged, from a spool,
// from a backup or from `other`, which may be null. Missing WAL is copied only along the timelines
// that the repository has.
void repair_wal(const repository::Repository& repository, repository::Journal& journal,
                const std::set<std::string>& lost, const repository::Repository* other,
                MissingWal missing_wal, RepairReport& report, const engine::Context& context);

}  // namespace barge::backup

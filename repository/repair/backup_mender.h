#pragma once

#include "archive/tree/losses.h"
#include "repository/journal.h"

namespace barge::repository {

// Moves backups away from damaged packs and index objects, by revising their snapshots. It reads
// only indexes and the blocks of the damaged packs. `other` may be null, and must be able to read
// content. Returns what each of the backups still lacks. The snapshots must be readable.
std::map<std::string, std::vector<archive::Loss>> mend_backups(
    const Repository& repository, Journal& journal, std::vector<Backup> backups,
    const std::set<std::string>& damaged_objects, const Repository* other,
    const engine::Context& context);

}  // namespace barge::repository

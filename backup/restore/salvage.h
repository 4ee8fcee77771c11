#pragma once

#include "backup/restore/plan.h"
#include "backup/restore/restore_destination.h"

namespace barge::backup {

// Call this once a salvage has written the backup's files, and has lost something. It warns of each
// loss, keeps the server from taking a damaged file for a sound one, and marks the copy as
// salvaged.
void finish_salvage(const RestoreDestination& destination, const Plan& plan, RestoreResult& result,
                    const engine::Context& context);

}  // namespace barge::backup

#pragma once

#include "backup/scratch/scratch_server.h"

namespace barge::backup {

// Prepares a salvaged database for pg_dump, which would stop at the first row that it cannot read.
// It warns of each relation that has lost pages, and deletes the rows whose TOAST data is lost.
void remove_lost_rows(const ScratchServer& server, const std::string& database,
                      const std::vector<archive::Loss>& losses, base::Events& events);

}  // namespace barge::backup

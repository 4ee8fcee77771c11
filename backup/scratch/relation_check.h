#pragma once

#include "backup/scratch/scratch_server.h"

namespace barge::backup {

// Checks the tables and the B-tree indexes of every database with amcheck. Throws on a finding.
void check_relations(const ScratchServer& server, unsigned jobs);

}  // namespace barge::backup

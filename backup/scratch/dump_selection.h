#pragma once

#include "backup/scratch/dump.h"

namespace barge::backup {

// Returns the arguments that make pg_dump dump only the requested schemas or tables. Throws `usage`
// if one of them does not exist.
std::vector<std::string> selection_arguments(const ScratchServer& server,
                                             const DumpOptions& options, base::Events& events);

}  // namespace barge::backup

#pragma once

// How the records of runs are shown.

#include "cli/output/json.h"
#include "repository/runs.h"

namespace barge::cli {

JsonObject run_as_json(const repository::RunRecord& run);
std::string runs_as_table(const std::vector<repository::RunRecord>& runs);

// Says how much a run has done, as in "1,204 files, 3.1 GiB read, 12 MiB stored". The result may be
// empty.
std::string describe_amounts(const repository::RunRecord& run);

}  // namespace barge::cli

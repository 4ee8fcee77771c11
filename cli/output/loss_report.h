#pragma once

// Tells what a repair or a salvage has done, and what it could not save.

#include "backup/repair/repair.h"
#include "cli/invocation.h"

namespace barge::cli {

// Warns of whatever is still lost, and adds the report to the JSON object.
void report_repair(const backup::RepairReport& report, const std::string& location,
                   Invocation& invocation);

// Call this at the end of a command that was given --salvage, once it has warned of each loss. It
// adds the losses to the JSON object, and throws `damaged` if there are any.
void conclude_salvage(const std::vector<archive::Loss>& losses, const std::string& lost_wal,
                      Invocation& invocation);

}  // namespace barge::cli

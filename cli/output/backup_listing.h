#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/output/json.h"
#include "repository/journal_state.h"

namespace barge::cli {

std::string label_of(const repository::Backup& backup);
// For example "verified,pinned".
std::string state_of(const repository::Backup& backup);

JsonObject backup_as_json(const repository::Backup& backup);

// Returns a heading line and one line for each backup, or an empty string if there are no backups.
// Backups whose ids are in `other_history` are marked.
std::string backups_as_table(const std::vector<repository::Backup>& backups,
                             const std::set<std::string>& other_history = {});

}  // namespace barge::cli

#pragma once

#include <functional>

#include "backup/scratch/scratch_server.h"

namespace barge::backup {

struct DrillOptions {
  ScratchOptions scratch;
  // Each query must succeed, return at least one row in each result set, and return no false or
  // null value.
  std::vector<std::string> queries;
  // The database in which the queries run.
  std::string database = "postgres";
};

struct DrillOutcome {
  bool has_passed = false;
  // Empty if the drill has failed before its restore was complete.
  std::string backup;
  // The time from the start until the restored server accepted a login, if it ever did.
  std::optional<std::chrono::microseconds> recovery;
};

// Restores a backup to scratch space, recovers the cluster and checks it. Throws on any failure.
// The outcome is recorded in the journal and given to `on_outcome`, unless the drill was cancelled
// or the options were wrong.
RestoreResult drill(const repository::Repository& repository, const DrillOptions& options,
                    const engine::Context& context,
                    const std::function<void(const DrillOutcome&)>& on_outcome);

}  // namespace barge::backup

#pragma once

// Whether a server's archive_command brings its WAL into a repository.

#include "backup/health/health.h"

namespace barge::backup {

// For a server without a receiver. Nothing is found unless the repository has WAL or the command
// runs barge. `status` must have been read before this call. It may wait for a few seconds.
std::vector<Finding> judge_pushes(postgres::Connection& server,
                                  const repository::Repository& repository, const Status& status,
                                  const HealthLimits& limits,
                                  const base::Cancellation& cancellation);

}  // namespace barge::backup

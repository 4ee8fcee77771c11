#pragma once

// What the records of runs, and the state of the archive, mean for the safety of the data.

#include "backup/health/health.h"

namespace barge::backup {

// Returns the last run of `backup` that has failed and that no good backup has followed, or null.
const repository::RunRecord* find_failed_backup(const Status& status);

// Returns the run of the drill whose verdict the journal has, or null.
const repository::RunRecord* find_drill_run(const Status& status);
// Returns how long that drill took to recover the cluster, if it came so far.
std::optional<std::chrono::microseconds> find_recovery_time(const Status& status);

// What would be lost if the servers were lost now, and only the repository were left.
struct Exposure {
  // The repository has every change up to this time. Nothing if no restore is possible.
  std::optional<base::Time> safe_until;
  // A live receiver has every later commit in its spool, since commits wait for it.
  bool has_synchronous_receiver = false;
};

Exposure find_exposure(const Status& status, base::Time now);

std::vector<Finding> judge_runs(const Status& status, base::Time now);

}  // namespace barge::backup

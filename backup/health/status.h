#pragma once

#include "archive/tree/transfer.h"
#include "backup/health/wal_check.h"
#include "backup/retention/key_reach.h"
#include "backup/retention/windows.h"
#include "repository/runs.h"

namespace barge::backup {

// A receiver's record, and whether a default restore would use that receiver's WAL.
struct ReceiverStatus : walstream::ReceiverRecord {
  unsigned generation = 1;
  // True if a default restore follows the receiver's generation and timeline.
  bool is_on_current_history = true;

  bool is_silent(base::Time now) const {
    return now - time > 2 * interval + std::chrono::seconds(10);
  }
};

// A timeline of the current generation that has backups or commits which a default restore ignores.
struct OtherBranch {
  Timeline timeline{};
  Lsn fork;
  std::size_t backups = 0;
};

// A former generation whose server has committed transactions since the last adoption.
struct ActiveFormerGeneration {
  unsigned number = 0;
  repository::Subject subject;
  // The name of the last segment that its server has pushed. Empty if there is none.
  std::string last_pushed;
};

// A summary of a repository, built from its journal and its object listings.
struct Status {
  // The subject of the current generation.
  repository::Subject subject;
  unsigned generation = 1;
  std::size_t generation_count = 1;
  bool is_encrypted = false;
  // A backup that an instant restore holds counts as pinned here.
  repository::JournalState journal;
  // The total size of the packs, indexes and snapshots.
  std::uint64_t backup_bytes = 0;
  std::uint64_t wal_bytes = 0;
  std::uint64_t wal_segments = 0;
  std::optional<transport::Space> space;

  // The receiver that reported last comes first.
  std::vector<ReceiverStatus> receivers;
  // Why the default restore would be refused.
  std::optional<base::Error> refusal;
  // The timeline history that the default restore follows. If there are several, the restore is
  // refused because they conflict.
  std::vector<postgres::TimelineHistory> present;
  // The end of WAL on the first history in `present`.
  Lsn present_end;
  // The name of the last segment that has been pushed to this generation. Empty if there is none.
  std::string last_pushed;
  std::vector<OtherBranch> other_branches;
  std::vector<ActiveFormerGeneration> active_former_generations;
  // The ids of the backups that the default restore would never start from.
  std::set<std::string> other_backups;
  // The gaps in the WAL of the history that the default restore follows.
  std::vector<WalGap> gaps;
  std::vector<Window> windows;
  // The current timeline has WAL that recovery cannot reach from any backup.
  bool has_stranded_wal = false;
  // The names of the objects and WAL files that are still needed but are damaged or missing.
  std::vector<std::string> damage;
  // The names of the damaged objects that no restore lacks, and that `repair` can put right.
  std::set<std::string> repairable;
  std::optional<FormerKeyReach> former_keys;
  // The result of repository::read_latest_runs.
  std::vector<repository::RunRecord> runs;

  // Whether `sync` fills this repository, and no receiver does.
  bool is_second() const;
  bool is_restorable() const { return !refusal && newest_valid_backup() != nullptr; }
  // The newest undamaged backup of the cluster's current history. Null if there is none.
  const repository::Backup* newest_valid_backup() const;
  // The receiver that reported last, preferring receivers whose WAL a default restore uses. Null if
  // there is no receiver.
  const ReceiverStatus* main_receiver() const;
  // When the archive was last known to have every commit, if it ever was.
  std::optional<base::Time> caught_up() const;
};

Status read_status(const repository::Repository& repository, const engine::Context& context);

}  // namespace barge::backup

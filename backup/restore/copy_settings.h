#pragma once

#include <string>
#include <vector>

#include "archive/tree/transfer.h"
#include "backup/restore/restore_destination.h"
#include "backup/restore/stop_finder.h"

namespace barge::backup {

// This path is relative to the data directory.
inline constexpr const char* held_back_directory = "pg_wal/barge-held-back";

// How the restored cluster is to recover.
struct Recovery {
  // This is false for a cluster that was shut down cleanly and has no WAL to replay. Recovery would
  // empty its unlogged tables.
  bool is_needed = true;
  // The target timeline. It is nullopt for the backup's own timeline, and for a standby that
  // follows the latest timeline.
  std::optional<postgres::Timeline> timeline;
  // The recovery target. With a target, the server stops if the WAL ends early. Without a target,
  // the server is promoted at the end of pg_wal.
  std::optional<postgres::Lsn> last_record;
  // This is empty if pg_wal has all the WAL that recovery needs.
  std::string restore_command;
  // Whether a segment has been moved to `held_back_directory`.
  bool holds_back_wal = false;
  // A salvage has left pages that the server cannot read.
  bool has_lost_pages = false;
  // The limits include those in the backup's pg_control.
  ReplayNeeds needs;
  // This mark keeps the restored cluster from writing to its source's repository.
  std::string copy_mark;
};

// Throws `usage` for what `write_settings` would refuse.
void check_settings(const RestoreOptions& options);

// Throws `usage` if the options ask for a pause. Call this for an offline backup that cannot have a
// recovery target.
void refuse_offline_pause(const RestoreOptions& options);

// Throws `usage` if a server with these options could not do this recovery.
void check_recovery(const Recovery& recovery, const RestoreOptions& options);

// Configures recovery, keeps the restored cluster from touching what its source uses, and adapts
// the settings to this host. `was_kept` means that postgresql.auto.conf existed before the restore.
void write_settings(const RestoreDestination& destination, const ClusterRecord& record,
                    const Recovery& recovery, bool was_kept, const engine::Context& context);

}  // namespace barge::backup

#pragma once

#include <filesystem>

#include "backup/catalog/cluster_record.h"
#include "backup/restore/restore_options.h"

namespace barge::backup {

// All that an instant restore needs to go on after an interruption, as
// docs/formats/instant-restore.md specifies.
struct InstantPlan {
  RestoreResult result;
  ClusterRecord record;
  // The backup's tablespaces, with their new locations.
  std::vector<postgres::Tablespace> tablespaces;
  std::string outside_configuration;
  bool pauses = false;
  bool is_standby = false;
  // The token of the hold on the backup.
  std::string token;
  // The command had --delta.
  bool is_delta = false;
  // The inode number of the data directory, whose path is in `result`.
  std::uint64_t inode = 0;

  // Returns nothing if the directory has no plan.
  static std::optional<InstantPlan> read(const std::filesystem::path& directory);
  // Also makes the empty logs, and marks pg_wal and each tablespace as this restore's. All is
  // durable on return.
  void write(const std::filesystem::path& directory) const;
  // Throws if the directory is a copy that shares its WAL or a tablespace with the original.
  void refuse_copy(const std::filesystem::path& directory) const;
  // Throws unless pg_wal and each tablespace have their own marks.
  void check_marks(const std::filesystem::path& directory) const;
  void remove_marks(const std::filesystem::path& directory) const;

  static std::filesystem::path log_path(const std::filesystem::path& directory,
                                        const std::string& section);
};

}  // namespace barge::backup

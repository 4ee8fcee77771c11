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

  // Returns nothing if the directory has no plan.
  static std::optional<InstantPlan> read(const std::filesystem::path& directory);
  // Also makes the empty logs. All is durable on return.
  void write(const std::filesystem::path& directory) const;

  static std::filesystem::path log_path(const std::filesystem::path& directory,
                                        const std::string& section);
};

}  // namespace barge::backup

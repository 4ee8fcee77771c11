#pragma once

#include "backup/catalog/cluster_record.h"
#include "mount/cluster_mount.h"
#include "repository/restore_pin.h"

namespace barge::backup {

// A restored cluster that still lacks most of its files. A ClusterMount supplies them.
struct Skeleton {
  // The data directory comes first, and then each tablespace.
  std::vector<mount::MountPart> parts;
  // The file that the server must be told to read as its postgresql.conf, or empty.
  std::string outside_configuration;
  std::optional<repository::RestorePin> pin;

  // Starts `parts` with no files.
  void lay_out(const std::filesystem::path& directory,
               const std::vector<postgres::Tablespace>& tablespaces);
  // Returns null for a section that is always restored whole.
  mount::BackupFiles* files_of(std::string_view section);
  // Mounts `parts`, and starts to fetch what replay will need.
  std::unique_ptr<mount::ClusterMount> mount(const repository::Repository& repository,
                                             const std::string& backup_id,
                                             const ClusterRecord& record,
                                             const engine::Context& context);
};

}  // namespace barge::backup

#pragma once

#include <string>
#include <vector>

#include "engine/context.h"
#include "repository/journal_state.h"

namespace barge::backup {

// A schema, or a directory of plain files.
struct SpaceShare {
  std::string name;
  std::uint64_t bytes = 0;
  // The part of `bytes` that indexes take.
  std::uint64_t index_bytes = 0;
};

// The name is empty if it is unknown.
struct DatabaseSpace : SpaceShare {
  std::uint32_t oid = 0;
  std::vector<SpaceShare> schemas;
};

// What the files of one backup would take once restored. Each list has its largest item first.
struct SpaceUse {
  std::uint64_t bytes = 0;
  bool is_of_cluster = false;
  // False for a cluster if the key cannot read the catalogs. There are then no schemas either.
  bool has_names = true;
  std::vector<DatabaseSpace> databases;
  std::uint64_t wal_bytes = 0;
  // For plain files, the directories in the deepest directory that holds all the files.
  std::vector<SpaceShare> directories;

  // The files that are in no database or listed directory, and are not WAL.
  std::uint64_t other_bytes() const;
};

// Reads the backup's index, and the catalogs of one database at a time. Throws `damaged`.
SpaceUse measure_space(const repository::Repository& repository, const repository::Backup& backup,
                       const engine::Context& context);

}  // namespace barge::backup

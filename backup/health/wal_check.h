#pragma once

#include "backup/catalog/catalog.h"
#include "repository/snapshot/verification.h"

namespace barge::backup {

// WAL that is missing between stored segments, or before the end that a receiver has recorded.
struct WalGap : walstream::Gap {
  // True if a receiver found that the server had already removed this WAL. Otherwise the repository
  // may have lost the WAL.
  bool is_recorded = false;
  // The backups that cannot be recovered past the gap.
  std::vector<std::string> backups;
  // True if the newest timeline history that contains the gap has a backup after the gap.
  bool is_superseded = false;

  bool is_fault() const { return !backups.empty() && !(is_recorded && is_superseded); }
};

// Finds the gaps from segment names, without reading any segment. The oldest gap comes first.
std::vector<WalGap> find_gaps(const Catalog& catalog);

// Reports the gaps that keep a backup from being recovered to a point that the archive should
// cover.
std::vector<repository::DamagedObject> check_gaps(const Catalog& catalog);

// Reports damaged WAL files and missing timeline history files. With `sample`, checks every record
// of the segments in that sample.
std::vector<repository::DamagedObject> check_wal(const Catalog& catalog,
                                                 const repository::Sample* sample,
                                                 const engine::Context& context);

}  // namespace barge::backup

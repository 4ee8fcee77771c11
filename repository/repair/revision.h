#pragma once

#include "repository/journal.h"
#include "repository/snapshot/snapshot.h"
#include "repository/snapshot/uploads.h"

namespace barge::repository {

// Why a backup gets another snapshot. The defaults are for a snapshot that is itself lost.
struct Revision {
  std::uint64_t number = 0;
  // A damaged object of the snapshot that is revised.
  std::string damaged_object;
};

// Makes `snapshot` the snapshot of a listed backup, once the objects of `uploads` are durable. A
// crash leaves either the old snapshot or the new one.
void store_revision(Uploads& uploads, Journal& journal, const std::string& backup_id,
                    Snapshot snapshot, const Revision& revision);

}  // namespace barge::repository

#pragma once

// Decides whether a restore would work. `check`, `status` and `verify` all get their answer here,
// from the same planner that `restore` uses.

#include "archive/tree/losses.h"
#include "backup/catalog/catalog.h"
#include "repository/snapshot/object_id.h"
#include "repository/snapshot/verification.h"

namespace barge::backup {

struct RestoreRefusal {
  base::Error error;
  // The journal's mark for the damage that causes the refusal. Empty if there is no such mark.
  std::string mark;
  // Where WAL with wal_level = minimal starts, if that WAL causes the refusal.
  std::optional<walstream::Position> minimal_wal_start;
};

// Returns the reason why the default restore would be refused, if there is one. A quick check reads
// only listings and records, so a write-only key is enough. A full check also reads the WAL that
// recovery would replay.
std::optional<RestoreRefusal> check_default_restore(const Catalog& catalog,
                                                    const repository::Journal& journal,
                                                    const repository::Inventory& inventory,
                                                    repository::Depth depth,
                                                    const engine::Context& context);

// Records in the journal the damage that a command has run into, so that `check` reports the damage
// and the next backup does not reuse the damaged object. Does nothing for other errors, or if the
// repository cannot be written.
void record_damage(const repository::Repository& repository, const std::exception& error);

// The same, for the damaged objects that a salvage of that backup has run into.
void record_losses(const repository::Repository& repository, const std::string& backup_id,
                   const archive::Losses& losses);

}  // namespace barge::backup

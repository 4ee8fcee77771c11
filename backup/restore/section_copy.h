#pragma once

#include <set>

#include "backup/restore/plan.h"
#include "backup/restore/restore_destination.h"
#include "backup/restore/skeleton.h"

namespace barge::backup {

// Whether `entry` is a file of a database that the options leave out.
bool is_left_out(const archive::Entry& entry, const Plan& plan, const RestoreOptions& options);

// Durably writes the whole backup except pg_control, and leaves the names in `kept` unchanged. If
// the destination already holds the cluster, only differing blocks are written, and files that the
// backup lacks are removed. With `losses`, damage to the cluster's own files is added to them.
// With a `skeleton`, the files that a mount can fetch on demand are only added to it.
void copy_sections(const repository::Repository& repository, const Plan& plan,
                   RestoreDestination& destination, std::set<std::string> kept,
                   archive::Losses* losses, Skeleton* skeleton, const engine::Context& context);

// Adds a history file to pg_wal for each timeline number that has been used, so that the server
// picks a new number at promotion.
void copy_histories(const Catalog& catalog, const Plan& plan,
                    const RestoreDestination& destination);

// Adds the WAL up to the plan's last record to pg_wal.
void copy_wal(const Plan& plan, const RestoreDestination& destination,
              const engine::Context& context);

// Moves the segment where recovery starts to `held_back_directory`, so that the server cannot start
// without running its restore_command. Returns false if pg_wal has no such file.
bool hold_back_first_segment(const Plan& plan, const RestoreDestination& destination);

}  // namespace barge::backup

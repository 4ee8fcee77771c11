#pragma once

#include <functional>
#include <set>

#include "archive/tree/transfer.h"
#include "backup/repair/repair.h"
#include "repository/repository.h"

namespace barge::backup {

struct SyncOptions {
  // How long to wait for the second repository's lock.
  std::chrono::milliseconds wait{};
  // See SnapshotOptions::reserve_bytes.
  std::optional<std::uint64_t> reserve_bytes;
};

struct SyncReport {
  // The ids of the copied backups, in the order in which they were published.
  std::vector<std::string> backups;
  // The number of bytes that the copied backups added to the second repository.
  std::uint64_t stored_bytes = 0;
  std::uint64_t wal_segments = 0;
  // One sentence for each thing that was skipped: damaged WAL, or a backup that is marked as
  // damaged.
  std::vector<std::string> damage;
  // The ids of the former generations for which the second repository holds a different history.
  std::set<std::string> skipped_generations;
  RepairReport repair;
};

// Copies to `second` the WAL and the backups of `first` that `second` has never had, and the
// backups' pins. It first repairs the damage that `second` is known to have. WAL that arrives while
// backups are copied is copied too.
SyncReport sync(const repository::Repository& first, const repository::Repository& second,
                const SyncOptions& options, const engine::Context& context);

// Keeps `second` current until the context is cancelled, and passes the report of each round to
// `on_round`. A failure is a warning, and the round is tried again, unless that cannot help.
// `on_change` gets the outcome of the first round, and later that of each round which begins or
// ends a series of failures.
void follow(const repository::Repository& first, const repository::Repository& second,
            const SyncOptions& options, const engine::Context& context,
            const std::function<void(const SyncReport&)>& on_round,
            const std::function<void(const std::optional<base::Error>&)>& on_change);

}  // namespace barge::backup

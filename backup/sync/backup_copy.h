#pragma once

#include "repository/snapshot/snapshot_writer.h"

namespace barge::backup {

// Stores `options.original`, a backup of `first`, in `second` too. Returns the bytes that this
// adds.
std::uint64_t copy_backup(const repository::Repository& first, const repository::Repository& second,
                          repository::SnapshotOptions options, const engine::Context& context);

}  // namespace barge::backup

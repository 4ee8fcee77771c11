#pragma once

#include <string>
#include <vector>

#include "engine/context.h"
#include "walstream/segments/wal_archive.h"
#include "walstream/segments/wal_view.h"

// Copies WAL segments from one repository to another. Any damage is added to `problems`.
namespace barge::backup {

// Returns the number of bytes copied.
std::uint64_t copy_segment(const walstream::WalView& first, const walstream::WalArchive& target,
                           postgres::SegmentId id, std::vector<std::string>& problems);

// Copies several segments at once, within the context's rate. They appear in order. Returns the
// number of segments copied.
std::uint64_t copy_segments(const walstream::WalView& first, const walstream::WalArchive& target,
                            const std::vector<postgres::SegmentId>& ids,
                            const engine::Context& context, std::vector<std::string>& problems);

}  // namespace barge::backup

#pragma once

#include <functional>
#include <string>

#include "base/cancellation.h"
#include "mount/fill_log.h"
#include "postgres/wal/lsn.h"

namespace barge::mount {

// Reads the segments in the open directory `wal`, and calls `fetch` in parallel for each page that
// a server will read when it replays them. A page whose first record has its image is left out.
// The paths start at the data directory. This only saves time, so all failures are ignored.
void prefetch_for_replay(int wal, postgres::SegmentSize segment_size,
                         const std::string& version_directory,
                         const std::function<void(const std::string& path, Range)>& fetch,
                         const base::Cancellation& cancellation);

}  // namespace barge::mount

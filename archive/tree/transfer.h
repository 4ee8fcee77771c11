#pragma once

#include <cstdint>

#include "archive/tree/batch.h"
#include "archive/tree/selection.h"
#include "base/cancellation.h"
#include "base/events.h"

namespace barge::archive {

// What every part of one command shares.
struct Context {
  base::Events& events;
  base::Cancellation& cancellation;
  // How many batches are worked on at once.
  unsigned jobs = 1;
  // Of file content. Zero means no limit.
  std::uint64_t most_bytes_per_second = 0;
};

// Moves every batch from `source` to `sink`, or only the entries in `selection`, and finishes the
// sink. Memory is bounded by a few batches for each job.
//
// A failure requests cancellation. Batches before the failed one are still completed, later ones
// are dropped, and the failure of the earliest batch is thrown.
void transfer(BatchSource& source, BatchSink& sink, const Context& context,
              Selection* selection = nullptr);

}  // namespace barge::archive

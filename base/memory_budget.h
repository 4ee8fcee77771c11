#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/bytes.h"

// One budget sizes every buffer and cache of the process that could be larger or smaller. A smaller
// share costs time or scratch space, and never changes a result.
namespace barge::base {

inline constexpr std::uint64_t least_memory_budget_bytes = 32 * mebibyte;

enum class MemoryUse : std::uint8_t {
  // The batches that the jobs work on, and their compressors.
  jobs,
  // Each sort, before it spills to disk.
  sort,
  // The first names of hard links, before they spill to disk.
  hard_links,
  // Content that is read from a local disk ahead of the jobs.
  disk_reads,
  // Content that a local disk has yet to take.
  disk_writes,
  // Requests in flight to another host.
  requests,
  // What is kept of each pack that is being read: a window of it, or the hashes of its blocks.
  packs,
  // Results that are made ahead of their turn.
  results,
  // WAL segments that are being stored at the same time.
  segments,
  mount_cache,
};

class MemoryBudget {
 public:
  // The default grows with the number of jobs, and stays within half of a container's memory.
  MemoryBudget(unsigned jobs, std::optional<std::uint64_t> chosen_bytes,
               std::optional<std::uint64_t> container_bytes);

  std::size_t share(MemoryUse use) const;
  // How many jobs fit. It is at least one.
  unsigned affordable_jobs() const;

 private:
  // Neither counts what the program and its libraries take.
  std::uint64_t most_bytes_;
  std::uint64_t usual_bytes_;
};

// These two are thread-safe. The first budget is the default for two jobs.
void set_memory_budget(const MemoryBudget& budget);
std::size_t memory_share(MemoryUse use);

// How many reads or requests may be in flight for `use`. Each counts as a mebibyte.
unsigned affordable_requests(MemoryUse use);

}  // namespace barge::base

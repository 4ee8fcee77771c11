#include "engine/context.h"

#include <tbb/info.h>

#include <algorithm>
#include <atomic>
#include <optional>

#include "base/container_limits.h"
#include "base/memory_budget.h"

namespace barge::engine {

namespace {

// Zero means no limit.
std::atomic<std::uint64_t> memory_limit_bytes = 0;

}  // namespace

void limit_memory(std::uint64_t most_bytes) { memory_limit_bytes = most_bytes; }

unsigned plan_jobs(std::uint64_t requested) {
  constexpr unsigned most_default_jobs = 32;
  static const auto container = base::ContainerLimits::read();
  std::optional<std::uint64_t> most_memory_bytes;
  if (memory_limit_bytes > 0) most_memory_bytes = memory_limit_bytes;

  const auto cores = std::min({static_cast<unsigned>(tbb::info::default_concurrency()),
                               container.cores.value_or(most_jobs), most_default_jobs});
  const auto jobs =
      requested > 0 ? static_cast<unsigned>(std::min<std::uint64_t>(requested, most_jobs)) : cores;
  const base::MemoryBudget budget(jobs, most_memory_bytes, container.memory_bytes);
  base::set_memory_budget(budget);
  return requested > 0 && !most_memory_bytes ? jobs : std::min(jobs, budget.affordable_jobs());
}

}  // namespace barge::engine

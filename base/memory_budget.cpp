#include "base/memory_budget.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace barge::base {
namespace {

constexpr std::uint64_t program_bytes = 20 * mebibyte;
constexpr std::uint64_t usual_bytes_per_job = 20 * mebibyte;
constexpr std::uint64_t least_bytes_per_job = 3 * mebibyte;
// Nothing gains from more, and sorts count their bytes in 32 bits.
constexpr std::uint64_t largest_budget_bytes = 4096 * mebibyte;

struct Share {
  std::uint64_t percent;
  // A use that hides the delay of a network needs this much however few the jobs are. It gets less
  // only under a limit.
  std::uint64_t wanted_bytes = 0;
};

// In the order of MemoryUse. A command has only some of these uses, and seldom fills them all at
// once. Nothing enforces the sum.
constexpr std::array<Share, 10> shares{{{25},
                                        {8},
                                        {2},
                                        {12},
                                        {5},
                                        {40, 32 * mebibyte},
                                        {15},
                                        {25, 32 * mebibyte},
                                        {50, 96 * mebibyte},
                                        {50, 64 * mebibyte}}};

struct ProcessBudget {
  std::mutex mutex;
  MemoryBudget budget{2, {}, {}};
};

ProcessBudget& process_budget() {
  static ProcessBudget shared;
  return shared;
}

}  // namespace

MemoryBudget::MemoryBudget(unsigned jobs, std::optional<std::uint64_t> chosen_bytes,
                           std::optional<std::uint64_t> container_bytes)
    : most_bytes_(std::clamp(chosen_bytes.value_or(container_bytes.value_or(UINT64_MAX) / 2),
                             least_memory_budget_bytes, largest_budget_bytes) -
                  program_bytes),
      usual_bytes_(chosen_bytes ? most_bytes_
                                : std::min(most_bytes_, std::max(jobs, 2U) * usual_bytes_per_job)) {
}

std::size_t MemoryBudget::share(MemoryUse use) const {
  const auto [percent, wanted_bytes] = shares.at(static_cast<std::size_t>(use));
  return std::clamp(wanted_bytes, usual_bytes_ * percent / 100, most_bytes_ * percent / 100);
}

unsigned MemoryBudget::affordable_jobs() const {
  return static_cast<unsigned>(most_bytes_ * shares.front().percent / 100 / least_bytes_per_job);
}

void set_memory_budget(const MemoryBudget& budget) {
  const std::lock_guard lock(process_budget().mutex);
  process_budget().budget = budget;
}

std::size_t memory_share(MemoryUse use) {
  const std::lock_guard lock(process_budget().mutex);
  return process_budget().budget.share(use);
}

unsigned affordable_requests(MemoryUse use) {
  return static_cast<unsigned>(std::clamp<std::size_t>(memory_share(use) / mebibyte, 2, 64));
}

}  // namespace barge::base

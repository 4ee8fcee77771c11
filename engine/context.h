#pragma once

#include <cstdint>
#include <optional>

#include "base/cancellation.h"
#include "base/events.h"

namespace barge::engine {

inline constexpr unsigned most_jobs = 128;

// Returns the number of jobs, and sets the process's memory budget for them. Zero selects one job
// for each core that the process may use, up to 32. `most_memory_bytes` stays in force for later
// calls, and may lower the number.
unsigned plan_jobs(std::uint64_t requested, std::optional<std::uint64_t> most_memory_bytes = {});

// The state that all parts of one operation share.
struct Context {
  base::Events& events;
  base::Cancellation& cancellation;
  // How many batches are worked on at once.
  unsigned jobs = 1;
  // The limit applies to file content. Zero means no limit.
  std::uint64_t most_bytes_per_second = 0;
  // The jobs, and the threads that they start, let other programs go first.
  bool has_low_priority = false;
};

// A context for a part of the work whose failure must not cancel the rest.
class ChildContext {
 public:
  explicit ChildContext(const Context& parent)
      : cancellation_(&parent.cancellation),
        context_{parent.events, cancellation_, parent.jobs, parent.most_bytes_per_second,
                 parent.has_low_priority} {}

  const Context& get() const { return context_; }

 private:
  base::Cancellation cancellation_;
  Context context_;
};

}  // namespace barge::engine

#pragma once

#include <cstdint>

#include "base/cancellation.h"
#include "base/events.h"

namespace barge::engine {

inline constexpr unsigned most_jobs = 128;

// Sets the process's memory budget for the jobs, and returns their number. Zero selects one job for
// each core that the process may use, up to 32.
unsigned plan_jobs(std::uint64_t requested);
// Bounds the budget in all later calls of `plan_jobs`, which may then return fewer jobs.
void limit_memory(std::uint64_t most_bytes);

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

  // For work that is no part of the operation's content, and so is not subject to its rate.
  Context for_side_work(base::Events& side_events) const {
    return {side_events, cancellation, jobs, 0, has_low_priority};
  }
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

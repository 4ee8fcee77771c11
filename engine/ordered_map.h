#pragma once

#include <algorithm>
#include <deque>

#include "base/bytes.h"
#include "base/memory_budget.h"
#include "base/this_thread.h"
#include "engine/context.h"
#include "engine/io_pool.h"
#include "engine/load_limiter.h"

namespace barge::engine {

// Calls `make(index)` on an IoPool for each index below `count`. Calls `use(index, result)` in
// index order on the calling thread, and stops if `use` returns false. `bytes_each` is the size of
// one result. Results that are made in advance stay within the memory budget. A failure does not
// cancel the context.
void ordered_map(std::uint64_t count, std::uint64_t bytes_each, const Context& context,
                 const auto& make, const auto& use) {
  const auto width =
      std::clamp<std::uint64_t>(base::memory_share(base::MemoryUse::results) / bytes_each, 1,
                                2 * std::uint64_t{context.jobs});
  IoPool pool(static_cast<unsigned>(width));
  std::deque<std::future<decltype(make(count))>> ahead;
  for (std::uint64_t index = 0; index < count; ++index) {
    context.cancellation.check();
    if (context.has_low_priority) pause_if_machine_is_busy(context.cancellation);
    while (ahead.size() < std::min(width, count - index))
      ahead.push_back(pool.submit([&make, &context, later = index + ahead.size()] {
        if (context.has_low_priority) base::lower_priority_of_this_thread();
        return make(later);
      }));
    auto result = ahead.front().get();
    ahead.pop_front();
    if (!use(index, std::move(result))) return;
  }
}

// Like `ordered_map`, but for work that has no result.
void for_each_index(std::uint64_t count, std::uint64_t bytes_each, const Context& context,
                    const auto& work) {
  const auto make = [&](std::uint64_t index) {
    work(index);
    return true;
  };
  ordered_map(count, bytes_each, context, make, [](std::uint64_t, bool) { return true; });
}

}  // namespace barge::engine

#include "archive/tree/worker_pool.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace barge::archive {
namespace {

// TBB starts only one thread for each core unless told otherwise. Each arena sets its own bound.
void allow_more_threads_than_cores() {
  static const tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                         std::size_t{2} * most_jobs);
}

}  // namespace

unsigned default_jobs() {
  return static_cast<unsigned>(std::clamp(tbb::info::default_concurrency(), 1, 16));
}

struct WorkerPool::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

void WorkerPool::run(unsigned threads, const std::function<void()>& work) {
  allow_more_threads_than_cores();
  Arena(static_cast<int>(threads)).execute(work);
}

WorkerPool::WorkerPool(unsigned threads) {
  allow_more_threads_than_cores();
  constexpr unsigned reserved_for_caller = 0;
  arena_ = std::make_unique<Arena>(static_cast<int>(threads), reserved_for_caller);
}

WorkerPool::~WorkerPool() = default;

void WorkerPool::enqueue(const std::function<void()>& work) { arena_->enqueue(work); }

}  // namespace barge::archive

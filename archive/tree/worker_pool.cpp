#include "archive/tree/worker_pool.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <algorithm>

namespace barge::archive {

unsigned default_jobs() {
  return static_cast<unsigned>(std::clamp(tbb::info::default_concurrency(), 1, 16));
}

void run_with_jobs(unsigned jobs, const std::function<void()>& work) {
  // TBB starts only one thread for each core unless told otherwise.
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, most_jobs);
  tbb::task_arena(static_cast<int>(jobs)).execute(work);
}

struct WorkerPool::Threads : boost::asio::thread_pool {
  using thread_pool::thread_pool;
};

WorkerPool::WorkerPool(unsigned threads) : threads_(std::make_unique<Threads>(threads)) {}

WorkerPool::~WorkerPool() = default;

void WorkerPool::enqueue(std::function<void()> work) {
  boost::asio::post(*threads_, std::move(work));
}

}  // namespace barge::archive

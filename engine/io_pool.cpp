#include "engine/io_pool.h"
#include "base/this_thread.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

namespace barge::engine {

// An Asio pool that starts its own threads waits forever if one of them cannot be started.
struct IoPool::Threads {
  ~Threads() { pool.stop(); }

  boost::asio::thread_pool pool{0};
  std::mutex mutex;
  std::atomic<std::size_t> unfinished = 0;
  std::vector<std::jthread> attached;
};

IoPool::IoPool(unsigned most_threads)
    : most_threads_(most_threads), threads_(std::make_unique<Threads>()) {}

IoPool::~IoPool() = default;

void IoPool::enqueue(std::function<void()> work) {
  auto& threads = *threads_;
  const std::lock_guard lock(threads.mutex);
  if (threads.attached.size() <= threads.unfinished && threads.attached.size() < most_threads_)
    threads.attached.emplace_back([&threads, is_alone = most_threads_ == 1] {
      base::name_this_thread(is_alone ? "barge alone" : "barge pool");
      threads.pool.attach();
    });
  ++threads.unfinished;
  boost::asio::post(threads.pool, [&threads, work = std::move(work)] {
    work();
    --threads.unfinished;
  });
}

}  // namespace barge::engine

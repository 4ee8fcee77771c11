#pragma once

#include <functional>
#include <future>
#include <memory>

namespace barge::archive {

inline constexpr unsigned most_jobs = 128;

// One for each core that the process may use, up to the point where disks are the limit.
unsigned default_jobs();

// TBB workers in a number that does not depend on the cores, for work that blocks on a disk.
class WorkerPool {
 public:
  // Runs `work` on this thread, with `threads` in all for the TBB algorithms that it calls.
  static void run(unsigned threads, const std::function<void()>& work);

  explicit WorkerPool(unsigned threads);
  // Does not wait: whoever submits work waits for its future.
  ~WorkerPool();

  // Work starts in about the order of submission.
  template <typename Work>
  auto submit(Work work) {
    auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
    auto future = task->get_future();
    enqueue([task] { (*task)(); });
    return future;
  }

 private:
  struct Arena;

  void enqueue(const std::function<void()>& work);

  std::unique_ptr<Arena> arena_;
};

}  // namespace barge::archive

#include "engine/pipeline.h"

#include <algorithm>
#include <array>
#include <exception>
#include <limits>
#include <mutex>

#include "base/error.h"
#include "base/this_thread.h"
#include "engine/io_pool.h"
#include "engine/load_limiter.h"

namespace barge::engine {
namespace {

// Keeps the exception of the earliest failed task. The exception must not reach TBB, which would
// drop earlier tasks as well.
class FirstFailure {
 public:
  explicit FirstFailure(base::Cancellation& cancellation) : cancellation_(cancellation) {}

  // Returns whether the step ran and succeeded.
  bool attempt(std::uint64_t task_number, const auto& step) {
    try {
      if (task_number >= failed_number_) return false;
      step();
      return true;
    } catch (const base::Error& error) {
      record(task_number, error.kind() == base::ErrorKind::cancelled);
    } catch (...) {
      record(task_number, false);
    }
    return false;
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }
  bool is_interruption() const { return is_interruption_; }

 private:
  void record(std::uint64_t task_number, bool is_interruption) {
    const std::lock_guard lock(mutex_);
    if (task_number > failed_number_) return;
    failed_number_ = task_number;
    if (!failure_ || !is_interruption) {
      failure_ = std::current_exception();
      is_interruption_ = is_interruption;
    }
    cancellation_.request();
  }

  base::Cancellation& cancellation_;
  std::mutex mutex_;
  std::atomic<std::uint64_t> failed_number_ = std::numeric_limits<std::uint64_t>::max();
  std::exception_ptr failure_;
  bool is_interruption_ = false;
};

// A profile tells the ordered stages apart by the name of the thread. Stage 0 makes the tasks.
constexpr const char* job_name = "barge job";

void name_ordered_stage(std::size_t number) {
  base::name_this_thread(("barge stage " + std::to_string(number)).c_str());
}

struct GuardedTask : Task {
  GuardedTask(FirstFailure& first_failure, std::uint64_t task_number,
              std::span<const Stage> all_stages)
      : failure(first_failure), number(task_number), stages(all_stages) {}

  void run(std::size_t stage) override {
    if (stages[stage] == Stage::in_order) name_ordered_stage(stage + 1);
    if (!failure.attempt(number, [&] { task->run(stage); })) task.reset();
    if (stages[stage] == Stage::in_order) base::name_this_thread(job_name);
  }

  FirstFailure& failure;
  std::uint64_t number;
  std::span<const Stage> stages;
  std::unique_ptr<Task> task;
};

struct IndexTask : Task {
  IndexTask(const std::function<void(std::uint64_t)>& function, std::uint64_t argument)
      : work(function), index(argument) {}

  void run(std::size_t /*stage*/) override { work(index); }

  const std::function<void(std::uint64_t)>& work;
  std::uint64_t index;
};

}  // namespace

void run_pipeline(const Context& context, const std::function<std::unique_ptr<Task>()>& next,
                  std::span<const Stage> stages) {
  FirstFailure failure(context.cancellation);
  std::uint64_t count = 0;
  const auto next_guarded = [&]() -> std::unique_ptr<Task> {
    std::unique_ptr<GuardedTask> guarded;
    const auto number = count++;
    name_ordered_stage(0);
    const bool has_succeeded = failure.attempt(number, [&] {
      context.cancellation.check();
      if (context.has_low_priority) pause_if_machine_is_busy(context.cancellation);
      guarded = std::make_unique<GuardedTask>(failure, number, stages);
      guarded->task = next();
    });
    base::name_this_thread(job_name);
    return has_succeeded && guarded->task ? std::move(guarded) : nullptr;
  };
  // The caller's thread keeps its name and its priority.
  IoPool(1)
      .submit([&] {
        if (context.has_low_priority) base::lower_priority_of_this_thread();
        base::name_this_thread(job_name);
        execute(context.jobs, next_guarded, stages);
      })
      .get();
  failure.rethrow();
}

void parallel_for(std::uint64_t count, const Context& context,
                  const std::function<void(std::uint64_t)>& work) {
  std::uint64_t index = 0;
  run_pipeline(
      ChildContext(context).get(),
      [&] { return index < count ? std::make_unique<IndexTask>(work, index++) : nullptr; },
      std::array{Stage::parallel});
}

void run_side_by_side(base::Cancellation& cancellation, const std::function<void()>& first,
                      const std::function<void()>& second) {
  FirstFailure of_first(cancellation);
  FirstFailure of_second(cancellation);
  IoPool thread(1);
  const auto first_done = thread.submit([&] { of_first.attempt(0, first); });
  of_second.attempt(0, second);
  first_done.wait();
  if (!of_second.is_interruption()) of_second.rethrow();
  of_first.rethrow();
  of_second.rethrow();
}

}  // namespace barge::engine

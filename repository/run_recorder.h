#pragma once

#include <functional>
#include <future>
#include <thread>

#include "repository/run_objects.h"
#include "repository/runs.h"

namespace barge::repository {

// Records one run in one repository. A thread of its own stores the start, removes old records and
// gives signs of life, so the work waits for no far store. The thread ignores failures. If the
// recorder is destroyed without an end, the run counts as having died. One thread at a time.
class RunRecorder {
 public:
  // Adds the progress so far to a record. It is called on the recorder's thread.
  using Sampler = std::function<void(RunRecord&)>;

  // `start` has the command, the time and the host. Signs of life are `shortest_period` apart, and
  // further apart in a long run.
  RunRecorder(Repository repository, RunRecord start, Sampler sample,
              std::chrono::milliseconds shortest_period = std::chrono::minutes(1));

  const Repository& repository() const { return repository_; }

  // Call one of these two, once. They throw if the store fails. `store` is the repository's store,
  // or another connection to it.
  void finish(const RunRecord& end, transport::Store& store);
  // Makes the run count for nothing.
  void withdraw(transport::Store& store);

 private:
  ListedRuns choose_name(transport::Store& store);
  void put(transport::Store& store, const transport::ObjectName& name, const RunRecord& run) const;
  void record_start(const std::stop_token& stop);
  void remove_old_runs(const ListedRuns& listed, const std::stop_token& stop) const;
  void give_signs_of_life(const std::stop_token& stop);

  Repository repository_;
  RunRecord run_;
  Sampler sample_;
  // The number is zero until the earlier runs have been listed. The recorder's thread does not
  // change this after it has set `has_started_`.
  ListedRun name_;
  std::promise<void> has_started_;
  std::future<void> start_ = has_started_.get_future();
  std::jthread thread_;
};

}  // namespace barge::repository

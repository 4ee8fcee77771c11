#pragma once

#include <functional>
#include <future>
#include <list>

#include "cli/options/repository_options.h"
#include "cli/runs/hooks.h"
#include "repository/run_recorder.h"

namespace barge::cli {

// A run of a command that leaves a record in its repositories and calls the hooks. Nothing here
// changes the result of the run. A dry run calls neither `begin` nor `open`.
class TrackedRun {
 public:
  using OpenRepository = std::function<repository::Repository()>;
  using OpenStore = std::function<std::shared_ptr<transport::Store>(const GlobalOptions&,
                                                                    const base::Cancellation&)>;

  TrackedRun(Hooks hooks, Invocation& invocation);

  // For a run without a repository. `place` is the archive.
  void begin(const std::string& place);
  // Opens the command's repository with `open_it`, or in the usual way, and records the run there.
  repository::Repository open(const RepositoryOptions& options, const OpenRepository& open_it = {});
  // These two are for a sync, which names its destination first.
  void set_destination(const std::string& location) { destination_ = location; }
  repository::Repository open_destination(const SecondRepositoryOptions& options,
                                          const OpenRepository& open_it);

  // The command fills in what only it knows, such as the id of a backup.
  repository::RunRecord& record() { return record_; }
  // Makes the coming error count as a failure, whatever its kind.
  void fail() { is_failure_ = true; }

  // From now on, an error of the kind `usage` is a failure too, unless it is a base::Refused.
  void expect_success() { expects_success_ = true; }
  // For a run that goes on for ever. Records and announces its outcome so far as the end of one
  // run, and begins the next. The caller has an InterruptHandler.
  void restart(const std::optional<base::Error>& error);
  // Makes a run that ends without an error count as failed with this one, or undoes that.
  void set_unsolved(std::optional<base::Error> error) { unsolved_ = std::move(error); }

  // Records the end of the run.
  void end(const std::exception* exception);
  // Calls the hooks. `result` is the object of --json.
  void announce(JsonObject result);
  // The same for a run that has no JSON object of its own.
  void announce_outcome(const std::optional<base::Error>& error);

 private:
  struct Place {
    Place(const repository::Repository& repository, const repository::RunRecord& start,
          base::Progress& progress, OpenStore open_store);

    repository::RunRecorder recorder;
    OpenStore reconnect;
    std::string source;
    std::string destination;
    // This is read beside the work, and only if a hook needs it.
    std::future<bool> has_failed_before;
  };

  repository::Repository open_place(const OpenRepository& open_it, OpenStore reconnect,
                                    const std::string& source, const std::string& destination);
  void record_end(const std::optional<base::Error>& error);
  void end_in(Place& place, const std::optional<base::Error>& error);
  bool follows_failure();
  std::string summarise(bool has_recovered, std::string (*as_data)(std::string_view)) const;

  Hooks hooks_;
  Invocation& invocation_;
  repository::RunRecord record_;
  // Empty until the run begins.
  std::string place_;
  std::string destination_;
  std::list<Place> places_;
  std::size_t recorded_ends_ = 0;
  // An error that is no failure is bad usage, a held lock or a refused stranger.
  bool is_failure_ = false;
  bool has_failed_to_open_ = false;
  bool expects_success_ = false;
  std::optional<base::Error> unsolved_;
  // The time since the command began at which this run began.
  std::chrono::duration<double> offset_{};
};

// Declares the options of the hooks, and returns an action that tracks `work`.
Action track_runs(Options& options, std::function<void(Invocation&, TrackedRun&)> work);

}  // namespace barge::cli

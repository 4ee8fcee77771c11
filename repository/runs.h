#pragma once

// The records that `backup`, `sync`, `expire`, `verify`, `drill` and `repair` leave of their runs.
// They are for people and for monitoring. No backup, restore or expiry depends on them.

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.h"
#include "repository/repository.h"

namespace barge::repository {

enum class RunState : std::uint8_t {
  running,
  ok,
  failed,
  // The run has recorded no end, and its process is gone or has long been silent.
  died,
};

std::string_view name_of(RunState state);

struct RunRecord {
  // These four fields come from the object's name, so they survive damage to the object.
  std::string command;
  // Orders the runs of one command without any clock. Runs that start together may share a number.
  std::uint64_t number = 0;
  RunState state = RunState::running;
  base::Time started;
  // The object is damaged, so the fields below are unknown.
  bool is_damaged = false;

  // By the same clock as `started`. For a run without an end, this is its last sign of life.
  base::Time finished;
  std::string host;
  // Empty unless the run has failed or died. It may contain unescaped names.
  std::string failure;
  std::uint64_t warnings = 0;
  // What the run has read.
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  // What the run has added to the repository, and what it has removed.
  std::uint64_t stored_bytes = 0;
  std::uint64_t freed_bytes = 0;
  // A default restore did not use `backup` when it was made. The run then counts as failed.
  bool is_passed_over = false;
  // The id of the backup that the run has made, or that a drill has restored.
  std::string backup;
  // How long a drill took from its start until the restored server accepted a login.
  std::optional<std::chrono::microseconds> recovery;
  // A sync leaves its record in both repositories. Each record names the other repository.
  std::string source;
  std::string destination;

  // The number of the journal's last record when a backup failed, if that could be read.
  std::optional<std::uint64_t> journal_number;
  // These two identify the process, as in transport::LeaseHolder.
  std::string process_space;
  std::uint64_t process = 0;
  // The run gives its next sign of life after this long.
  std::chrono::microseconds period{};

  bool has_failed() const { return state == RunState::failed || state == RunState::died; }
  std::chrono::microseconds duration() const { return finished - started; }
};

void declare_fields(RunRecord& run, base::Fields& field);

// A repository keeps this many runs of each command.
inline constexpr std::size_t most_runs_kept = 200;

struct RunQuery {
  // Empty for all commands.
  std::string command;
  // The most runs of each command, and of all commands together. The newest runs are taken.
  std::size_t most_each = most_runs_kept;
  std::size_t most = SIZE_MAX;
};

// Returns the runs oldest first. This takes a listing and one request for each run, 16 at a time.
// Thread-safe. A damaged record does not throw.
std::vector<RunRecord> read_runs(const Repository& repository, const RunQuery& query = {});

// Like `read_runs`, but returns only what tells the present state of each command: the last run
// that has recorded its end, the one before it if either has failed, and the recent runs without an
// end.
std::vector<RunRecord> read_latest_runs(const Repository& repository,
                                        const std::string& command = {});

// Returns the last of `runs` that is of this command and is over, or null.
const RunRecord* find_last_run(const std::vector<RunRecord>& runs, std::string_view command);

}  // namespace barge::repository

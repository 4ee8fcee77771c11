#pragma once

// Where the records of runs are stored. docs/formats/repository-format.md specifies the names.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "transport/store/store.h"

namespace barge::repository {

inline constexpr const char* runs_prefix = "runs/";

// The objects of a run, in the order in which they can be removed without changing its outcome.
enum class RunPart : std::uint8_t {
  start,
  ok,
  failed,
  // The run does not count, and the store has refused to remove its start.
  withdrawn,
};

// A run as a listing shows it.
struct ListedRun {
  std::string command;
  std::uint64_t number = 0;
  base::Time started;
  std::string token;
  std::set<RunPart> parts;

  transport::ObjectName name_of(RunPart part) const;
  transport::ObjectName heartbeat_name(std::uint64_t count) const;
  // The part that tells the outcome.
  RunPart last_part() const { return *parts.rbegin(); }
};

// The runs of each command, newest first.
using ListedRuns = std::map<std::string, std::vector<ListedRun>>;

// Lists the newest `most_each` runs of `command`, or of each command if that is empty. Withdrawn
// runs are listed but not counted. The cost does not grow with the number of older runs.
ListedRuns list_runs(transport::Store& store, const std::string& command, std::size_t most_each);

// Returns the run with the parts that it has now, which may be none.
ListedRun list_again(transport::Store& store, ListedRun run);

std::optional<transport::ObjectName> find_last_heartbeat(transport::Store& store,
                                                         const ListedRun& run);

}  // namespace barge::repository

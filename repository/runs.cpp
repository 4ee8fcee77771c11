#include "repository/runs.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/damage.h"
#include "engine/io_pool.h"
#include "repository/run_objects.h"
#include "transport/store/service/lease.h"

namespace barge::repository {
namespace {

constexpr std::chrono::hours longest_heartbeat_period(1);
constexpr std::size_t latest_runs_listed = 20;
constexpr std::size_t most_open_runs_read = 4;

// Returns nothing if the object is missing.
std::optional<RunRecord> read_run_object(const Repository& repository, const ListedRun& listed,
                                         const transport::ObjectName& name) {
  std::optional<Record> record;
  const auto damage = base::damage_in([&] { record = repository.get_record(name); });
  if (!record && !damage) return std::nullopt;
  const auto decode = [&]() -> RunRecord {
    try {
      return base::from_record<RunRecord>(record.value_or(Record()));
    } catch (const base::Error&) {
      return {};
    }
  };
  auto run = decode();
  // A repair leaves an empty record in place of a damaged one.
  run.is_damaged = run.finished == base::Time();
  run.command = listed.command;
  run.number = listed.number;
  run.started = listed.started;
  run.finished = std::max(run.finished, run.started);
  return run;
}

std::optional<RunRecord> read_ended_run(const Repository& repository, const ListedRun& listed) {
  if (listed.parts.empty() || listed.last_part() == RunPart::withdrawn) return std::nullopt;
  auto run = read_run_object(repository, listed, listed.name_of(listed.last_part()));
  if (!run) return std::nullopt;
  run->state = listed.last_part() == RunPart::ok ? RunState::ok : RunState::failed;
  if (run->has_failed() && run->is_damaged) run->failure = "the reason is lost to damage";
  return run;
}

// The store's clock dates the sign of life, so the clock of the run's host does not matter.
bool is_run_alive(const Repository& repository, const RunRecord& run,
                  const transport::ObjectName& sign) {
  if (repository.store().shows_the_past()) return true;
  if (transport::LeaseHolder{run.process_space, static_cast<pid_t>(run.process)}.has_ended())
    return false;
  const auto received = repository.store().time_of_receipt(sign).value_or(run.finished);
  const auto period = std::clamp<std::chrono::microseconds>(run.period, std::chrono::minutes(1),
                                                            longest_heartbeat_period);
  return base::now() - received <= 3 * period + std::chrono::minutes(2);
}

std::optional<RunRecord> read_run(const Repository& repository, const ListedRun& listed) {
  if (listed.last_part() != RunPart::start) return read_ended_run(repository, listed);
  const auto start = listed.name_of(RunPart::start);
  std::optional<RunRecord> run;
  // A run removes each heartbeat after it has stored the next.
  for (int attempt = 0; attempt < 3 && !run; ++attempt) {
    const auto sign = find_last_heartbeat(repository.store(), listed).value_or(start);
    run = read_run_object(repository, listed, sign);
    if (run && is_run_alive(repository, *run, sign)) return run;
  }
  // The run may have ended since the listing.
  const auto again = list_again(repository.store(), listed);
  if (again.parts != listed.parts || !run) return read_ended_run(repository, again);
  run->state = RunState::died;
  run->failure = "it was killed, or it has lost its host or the repository";
  return run;
}

// Oldest first. The runs of one command keep their order, even if their hosts' clocks differ.
std::vector<const ListedRun*> merge_runs(const ListedRuns& listed) {
  std::vector<std::pair<base::Time, const ListedRun*>> dated;
  for (const auto& [command, runs] : listed) {
    auto time = base::Time::max();
    for (const auto& run : runs) {
      if (run.last_part() == RunPart::withdrawn) continue;
      time = std::min(time, run.started);
      dated.emplace_back(time, &run);
    }
  }
  std::ranges::reverse(dated);
  std::ranges::stable_sort(dated, {}, [](const auto& each) { return each.first; });
  const auto runs = dated | std::views::values;
  return {runs.begin(), runs.end()};
}

std::vector<RunRecord> read_listed_runs(const Repository& repository, const ListedRuns& listed,
                                        std::size_t most, unsigned threads) {
  const auto merged = merge_runs(listed);
  engine::IoPool pool(threads);
  std::vector<std::future<std::optional<RunRecord>>> reads;
  for (const auto* each : std::span(merged).last(std::min(most, merged.size())))
    reads.push_back(pool.submit([&repository, each] { return read_run(repository, *each); }));
  std::vector<RunRecord> runs;
  for (auto& read : reads)
    if (auto run = read.get()) runs.push_back(std::move(*run));
  return runs;
}

std::vector<ListedRun> choose_latest_runs(const std::vector<ListedRun>& runs) {
  std::vector<ListedRun> chosen;
  std::size_t open = 0;
  std::size_t ended = 0;
  bool has_failure = false;
  for (const auto& run : runs) {
    const auto part = run.last_part();
    if (part == RunPart::withdrawn) continue;
    // A run that has waited for the lock can fail after a later run has succeeded, and a drill that
    // was interrupted has no verdict.
    has_failure = has_failure || part == RunPart::failed;
    if (part == RunPart::start ? ++open <= most_open_runs_read
                               : ++ended == 1 || (ended == 2 && has_failure))
      chosen.push_back(run);
  }
  return chosen;
}

}  // namespace

std::string_view name_of(RunState state) {
  return std::array{"running", "ok", "failed", "died"}.at(static_cast<std::size_t>(state));
}

void declare_fields(RunRecord& run, base::Fields& field) {
  field("finished", run.finished);
  field("host", run.host);
  field("failure", run.failure);
  field("warnings", run.warnings);
  field("files", run.files);
  field("bytes", run.bytes);
  field("stored_bytes", run.stored_bytes);
  field("freed_bytes", run.freed_bytes);
  field("passed_over", run.is_passed_over);
  field("backup", run.backup);
  field("recovery", run.recovery);
  field("source", run.source);
  field("destination", run.destination);
  field.flagged("knows_journal", "journal", run.journal_number);
  field("process_space", run.process_space);
  field("process", run.process);
  field("period", run.period);
}

std::vector<RunRecord> read_runs(const Repository& repository, const RunQuery& query) {
  const auto listed =
      list_runs(repository.store(), query.command, std::min(query.most_each, query.most));
  return read_listed_runs(repository, listed, query.most, 16);
}

std::vector<RunRecord> read_latest_runs(const Repository& repository, const std::string& command) {
  auto listed = list_runs(repository.store(), command, latest_runs_listed);
  for (auto& [name, runs] : listed) runs = choose_latest_runs(runs);
  // Each further thread would need a connection of its own.
  return read_listed_runs(repository, listed, SIZE_MAX, 2);
}

const RunRecord* find_last_run(const std::vector<RunRecord>& runs, std::string_view command) {
  for (const auto& run : runs | std::views::reverse)
    if (run.command == command && run.state != RunState::running) return &run;
  return nullptr;
}

}  // namespace barge::repository

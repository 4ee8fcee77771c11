#include "repository/run_recorder.h"

#include <algorithm>

#include "base/file.h"
#include "base/pause.h"
#include "transport/store/service/lease.h"

namespace barge::repository {
namespace {

constexpr std::chrono::days run_lifetime(366);
// Even the shortest run removes more objects than it adds.
constexpr std::size_t fewest_run_removals = 3;
// On a store that only appends, this many runs still fit into one page of a listing.
constexpr std::size_t most_old_runs_listed = 400;

bool succeeds(const std::function<void()>& requests) try {
  requests();
  return true;
} catch (const std::exception&) {
  return false;
}

// The objects that no reader needs, in an order in which they can be removed. The last outcome of a
// command stays however old it is.
std::vector<std::pair<const ListedRun*, RunPart>> find_old_run_parts(
    const std::vector<ListedRun>& runs, std::size_t most_kept, base::Time now) {
  std::vector<std::pair<const ListedRun*, RunPart>> old;
  std::size_t count = 0;
  bool has_outcome = false;
  for (const auto& run : runs) {
    const auto last = run.last_part();
    const bool expires = last == RunPart::withdrawn || ++count > most_kept ||
                         (has_outcome && run.started < now - run_lifetime);
    has_outcome = has_outcome || last == RunPart::ok || last == RunPart::failed;
    for (const auto part : run.parts)
      if (expires || part != last) old.emplace_back(&run, part);
  }
  return old;
}

}  // namespace

RunRecorder::RunRecorder(Repository repository, RunRecord start, Sampler sample,
                         std::chrono::milliseconds shortest_period)
    : repository_(std::move(repository)),
      run_(std::move(start)),
      sample_(std::move(sample)),
      name_{run_.command, 0, run_.started, base::random_hex()} {
  const auto self = transport::LeaseHolder::this_process("");
  run_.process_space = self.process_space;
  run_.process = static_cast<std::uint64_t>(self.process);
  run_.period = shortest_period;
  run_.finished = run_.started;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    record_start(stop);
    succeeds([&] { give_signs_of_life(stop); });
  });
  // On a local disk the wait is short, and then even a run that is killed at once has its record.
  if (!repository_.store().is_far()) start_.wait();
}

// `expire` also removes the old runs of commands that are no longer run.
ListedRuns RunRecorder::choose_name(transport::Store& store) {
  auto listed =
      list_runs(store, name_.command == "expire" ? "" : name_.command, most_old_runs_listed);
  const auto& own = listed[name_.command];
  name_.number = own.empty() ? 1 : own.front().number + 1;
  return listed;
}

void RunRecorder::put(transport::Store& store, const transport::ObjectName& name,
                      const RunRecord& run) const {
  // Nothing may be written into the empty mount point of a disk that is gone. A run that has just
  // succeeded needs no proof.
  if (run.state != RunState::ok) {
    const auto identity =
        Identity::read(ObjectReader({std::shared_ptr<void>(), &store}), repository_.location());
    if (!identity || identity->id != repository_.id())
      base::throw_failure("the repository is gone");
  }
  ObjectWriter object(store.put(name), repository_.sealer(name));
  object.append_all(base::to_record(run).encode().bytes(), Secrecy::metadata);
  (void)object.commit();  // The name is random.
}

void RunRecorder::record_start(const std::stop_token& stop) {
  ListedRuns listed;
  const bool is_stored = succeeds([&] {
    listed = choose_name(repository_.store());
    put(repository_.store(), name_.name_of(RunPart::start), run_);
  });
  has_started_.set_value();
  // The first removal fails if the store only appends.
  if (is_stored) succeeds([&] { remove_old_runs(listed, stop); });
}

void RunRecorder::remove_old_runs(const ListedRuns& listed, const std::stop_token& stop) const {
  auto& store = repository_.store();
  std::size_t removed = 0;
  for (const auto& [command, runs] : listed) {
    const auto most_kept = most_runs_kept - (command == name_.command ? 1 : 0);
    for (const auto& [run, part] : find_old_run_parts(runs, most_kept, run_.started)) {
      if (++removed > fewest_run_removals && stop.stop_requested() && name_.command != "expire")
        return;
      store.remove(run->name_of(part));
      if (run->last_part() != RunPart::start) continue;
      if (const auto heartbeat = find_last_heartbeat(store, *run)) store.remove(*heartbeat);
    }
  }
}

// The period grows with the run, because a store that only appends keeps every heartbeat.
void RunRecorder::give_signs_of_life(const std::stop_token& stop) {
  auto& store = repository_.store();
  const auto shortest = run_.period;
  const auto began = std::chrono::steady_clock::now();
  std::optional<transport::ObjectName> previous;
  const auto remove_previous = [&] {
    if (previous) succeeds([&] { store.remove(*previous); });
  };
  for (std::uint64_t count = 1; name_.number > 0 && base::pause(stop, run_.period); ++count) {
    const auto elapsed =
        std::chrono::floor<std::chrono::microseconds>(std::chrono::steady_clock::now() - began);
    run_.finished = run_.started + elapsed;
    run_.period =
        std::clamp<std::chrono::microseconds>(elapsed / 60, shortest, std::chrono::hours(1));
    sample_(run_);
    const auto name = name_.heartbeat_name(count);
    if (!succeeds([&] { put(store, name, run_); })) continue;
    remove_previous();
    previous = name;
  }
  remove_previous();
}

void RunRecorder::finish(const RunRecord& end, transport::Store& store) {
  start_.wait();
  if (name_.number == 0) {
    thread_ = {};
    choose_name(store);
  }
  put(store, name_.name_of(end.has_failed() ? RunPart::failed : RunPart::ok), end);
  thread_ = {};
}

void RunRecorder::withdraw(transport::Store& store) {
  thread_ = {};
  if (name_.number == 0 || succeeds([&] { store.remove(name_.name_of(RunPart::start)); })) return;
  put(store, name_.name_of(RunPart::withdrawn), run_);
}

}  // namespace barge::repository

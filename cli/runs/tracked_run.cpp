#include "cli/runs/tracked_run.h"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include <filesystem>
#include <fstream>

#include "base/checksum.h"
#include "base/environment.h"
#include "base/refused.h"
#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/output/run_listing.h"
#include "cli/units.h"
#include "repository/journal_objects.h"

namespace barge::cli {
namespace {

using base::ErrorKind;
using repository::RunRecord;
using repository::RunState;

constexpr std::size_t longest_failure_bytes = 2000;
constexpr std::chrono::seconds reconnection_time(10);

void add_progress(RunRecord& run, const base::Progress& progress) {
  run.files = progress.files;
  run.bytes = progress.bytes;
}

// The journal may be the very thing that has failed.
std::optional<std::uint64_t> find_journal_number(const repository::Repository& repository) try {
  const auto summaries = list_summaries(repository);
  return repository::JournalEnd::find(repository, summaries.empty() ? 0 : summaries.back()).number;
} catch (const base::Error&) {
  return std::nullopt;
}

// In Slack's markup and in Markdown, a code span has no links, mentions or styles. Slack also needs
// three characters as entities.
std::string as_code_span(std::string_view text) {
  auto span = base::escape(text);
  for (const auto& [letter, replacement] :
       {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"`", "'"}})
    boost::replace_all(span, letter, replacement);
  return '`' + span + '`';
}

// This file on the run's own host stands for a failure that no repository could record.
std::filesystem::path failure_mark(const std::string& command, const std::string& place,
                                   const std::string& destination) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const auto whole = [&](const std::string& location) {
    return location.find(':') == location.npos ? fs::absolute(location, ignored).native()
                                               : location;
  };
  const auto state = base::environment_variable("XDG_STATE_HOME");
  return (state.empty() ? fs::path(base::home_directory()) / ".local/state" : fs::path(state)) /
         fmt::format("barge/failed-{}-{:016x}", command,
                     base::xxh3(base::as_bytes(whole(place) + '\n' + whole(destination))));
}

}  // namespace

TrackedRun::Place::Place(const repository::Repository& repository, const RunRecord& start,
                         base::Progress& progress, OpenStore open_store)
    : recorder(repository, start, [&progress](RunRecord& run) { add_progress(run, progress); }),
      reconnect(std::move(open_store)),
      source(start.source),
      destination(start.destination) {}

TrackedRun::TrackedRun(Hooks hooks, Invocation& invocation)
    : hooks_(std::move(hooks)),
      invocation_(invocation),
      record_{.command = invocation.options.command,
              .started = base::now(),
              .host = base::host_name()} {}

void TrackedRun::begin(const std::string& place) { place_ = place; }

repository::Repository TrackedRun::open(const RepositoryOptions& options,
                                        const OpenRepository& open_it) {
  options.address(invocation_.options.store);  // A location that is not valid is bad usage.
  begin(options.location);
  return open_place([&] { return open_it ? open_it() : options.open(invocation_); },
                    [options](const GlobalOptions& global, const base::Cancellation& cancellation) {
                      return options.address(global.store)->open(cancellation);
                    },
                    "", destination_);
}

repository::Repository TrackedRun::open_destination(const SecondRepositoryOptions& options,
                                                    const OpenRepository& open_it) {
  return open_place(open_it, std::bind_front(&SecondRepositoryOptions::open_store, options), place_,
                    "");
}

repository::Repository TrackedRun::open_place(const OpenRepository& open_it, OpenStore reconnect,
                                              const std::string& source,
                                              const std::string& destination) {
  const bool has_failed_earlier = std::exchange(has_failed_to_open_, true);
  auto repository = open_it();
  has_failed_to_open_ = has_failed_earlier;
  if (repository.store().shows_the_past()) return repository;
  auto start = record_;
  start.source = source;
  start.destination = destination;
  auto& place =
      places_.emplace_back(repository, start, invocation_.console.progress(), std::move(reconnect));
  if (hooks_.urls.empty()) return repository;
  place.has_failed_before = std::async(std::launch::async, [repository, start] {
    const auto runs = read_latest_runs(repository, start.command);
    const auto* const last = find_last_run(runs, start.command);
    return last != nullptr && last->has_failed() &&
           (last->is_damaged || last->destination == start.destination);
  });
  return repository;
}

void TrackedRun::end(const std::exception* exception) {
  const auto error = exception != nullptr ? base::as_error(*exception) : unsolved_;
  const bool is_refusal =
      error && (error->kind() == ErrorKind::locked ||
                (error->kind() == ErrorKind::usage &&
                 (!expects_success_ || dynamic_cast<const base::Refused*>(exception) != nullptr)));
  is_failure_ = is_failure_ || (error && !is_refusal);
  std::optional<InterruptHandler> interrupts;
  if (!places_.empty()) interrupts.emplace(invocation_);
  record_end(error);
}

void TrackedRun::restart(const std::optional<base::Error>& error) {
  is_failure_ = error.has_value();
  record_end(error);
  announce_outcome(error);
  is_failure_ = false;
  recorded_ends_ = 0;
  offset_ = invocation_.console.elapsed();
  record_ = {.command = record_.command, .started = base::now(), .host = record_.host};
  for (auto& former : std::exchange(places_, {})) {
    auto start = record_;
    start.source = former.source;
    start.destination = former.destination;
    places_
        .emplace_back(former.recorder.repository(), start, invocation_.console.progress(),
                      former.reconnect)
        .has_failed_before =
        std::async(std::launch::deferred, [has_failed = error.has_value()] { return has_failed; });
  }
}

void TrackedRun::record_end(const std::optional<base::Error>& error) {
  record_.state = error ? RunState::failed : RunState::ok;
  record_.finished = record_.started + std::chrono::floor<std::chrono::microseconds>(
                                           invocation_.console.elapsed() - offset_);
  if (error) record_.failure = std::string(error->what()).substr(0, longest_failure_bytes);
  record_.warnings = invocation_.console.warning_count();
  add_progress(record_, invocation_.console.progress());
  for (auto& place : places_) {
    try {
      end_in(place, error);
      ++recorded_ends_;
    } catch (const std::exception& problem) {
      if (error) continue;
      invocation_.console.note(fmt::format("this run is not recorded in {}: {}",
                                           base::quote(place.recorder.repository().location()),
                                           problem.what()));
    }
  }
}

// An interrupt has cancelled the run's own connection, and a store that is down would be tried for
// as long as the work was. Both cases get a new connection with a deadline.
void TrackedRun::end_in(Place& place, const std::optional<base::Error>& error) {
  base::Cancellation deadline;
  auto repository = place.recorder.repository();
  const bool is_interrupted = invocation_.store_cancellation.requested();
  if (is_interrupted || (error && error->kind() == ErrorKind::unreachable)) {
    auto global = invocation_.options;
    deadline.request_after(is_interrupted
                               ? transport::cleanup_time
                               : std::min(reconnection_time, global.store.remote.ssh.timeout));
    global.store.retries = transport::RetryPolicy{2, std::chrono::milliseconds(100)};
    repository = {place.reconnect(global, deadline), repository.location(), repository.key()};
  }
  if (error && !is_failure_) return place.recorder.withdraw(repository.store());
  auto run = record_;
  run.source = place.source;
  run.destination = place.destination;
  if (!run.destination.empty()) run.stored_bytes = 0;
  if (error && run.command == "backup") run.journal_number = find_journal_number(repository);
  place.recorder.finish(run, repository.store());
}

bool TrackedRun::follows_failure() {
  std::error_code ignored;
  bool has_failed =
      std::filesystem::remove(failure_mark(record_.command, place_, destination_), ignored);
  for (auto& place : places_) {
    try {
      has_failed = place.has_failed_before.get() || has_failed;
    } catch (const std::exception&) {
      has_failed = true;  // One message too many is better than an alarm that never ends.
    }
  }
  return has_failed;
}

std::string TrackedRun::summarise(bool has_recovered,
                                  std::string (*as_data)(std::string_view)) const {
  const auto* const outcome = is_failure_ || has_failed_to_open_ ? "FAILED"
                              : record_.has_failed()             ? "was refused"
                              : has_recovered                    ? "succeeded again"
                                                                 : "succeeded";
  std::vector details{record_.backup.empty() ? "" : as_data(record_.backup),
                      record_.has_failed() ? as_data(record_.failure) : describe_amounts(record_)};
  std::erase(details, "");
  return fmt::format("barge {} for {}{} on {} {} after {}{}{}", record_.command, as_data(place_),
                     destination_.empty() ? "" : " to " + as_data(destination_),
                     as_data(record_.host), outcome, format_duration(record_.duration()),
                     details.empty() ? "" : ": ", fmt::join(details, ", "));
}

void TrackedRun::announce_outcome(const std::optional<base::Error>& error) {
  JsonObject result;
  result.text("command", record_.command).boolean("ok", !error);
  if (error) result.object("error", error_as_json(*error));
  announce(result);
}

void TrackedRun::announce(JsonObject result) try {
  // `restart` has announced an unsolved failure already.
  if (place_.empty() ||
      (unsolved_ && record_.failure == unsolved_->what() && invocation_.cancellation.requested()))
    return;
  if (unsolved_ && record_.failure == unsolved_->what())
    result.boolean("ok", false).object("error", error_as_json(*unsolved_));
  auto& console = invocation_.console;
  console.show_all_warnings();
  // An unmounted disk or a replaced key exits like bad usage, but nothing else would report it.
  const bool alarms = is_failure_ || has_failed_to_open_;
  const bool is_ok = !record_.has_failed();
  const bool has_recovered = is_ok && !hooks_.urls.empty() && follows_failure();
  if (alarms && !hooks_.urls.empty() && recorded_ends_ < (destination_.empty() ? 1 : 2)) {
    const auto mark = failure_mark(record_.command, place_, destination_);
    std::error_code ignored;
    std::filesystem::create_directories(mark.parent_path(), ignored);
    if (!std::ofstream(mark))
      console.warn("cannot create " + base::quote(mark.native()) +
                       ", so the next success will not be posted",
                   "let this user write there, or set XDG_STATE_HOME");
  }
  hooks_.log(summarise(has_recovered, base::escape), console);
  result.text("text", summarise(has_recovered, as_code_span))
      .name("host", record_.host)
      .name("repo", place_)
      .text("started", base::format_utc(record_.started));
  if (!destination_.empty()) result.name("to", destination_);
  if (!invocation_.options.profile.empty()) result.text("profile", invocation_.options.profile);
  if (alarms || has_recovered || (is_ok && hooks_.posts_always))
    hooks_.post(result.dump(), console);
  if (alarms) hooks_.run_failure_command(result.dump(), console);
} catch (const std::exception& error) {
  invocation_.console.warn(fmt::format("cannot report the run: {}", error.what()), "");
}

Action track_runs(Options& options, std::function<void(Invocation&, TrackedRun&)> work) {
  const auto hooks = std::make_shared<Hooks>();
  hooks->declare(options);
  return [hooks, work = std::move(work)](Invocation& invocation) {
    const auto run = std::make_shared<TrackedRun>(*hooks, invocation);
    invocation.announce = [run](const JsonObject& result) { run->announce(result); };
    try {
      work(invocation, *run);
    } catch (const std::exception& error) {
      run->end(&error);
      throw;
    }
    run->end(nullptr);
  };
}

}  // namespace barge::cli

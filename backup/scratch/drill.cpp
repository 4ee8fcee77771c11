#include "backup/scratch/drill.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "backup/catalog/branches.h"
#include "backup/restore/plan.h"
#include "backup/scratch/relation_check.h"
#include "backup/scratch/scratch_server.h"
#include "base/file.h"

namespace barge::backup {
namespace {

// What the statements of a user's script have returned. A statement without a result set, such as a
// DO block, adds nothing.
struct QueryResults {
  // Runs the script, and throws if a statement fails.
  QueryResults(const ScratchServer& server, const std::string& database, const std::string& script);

  // True if any result set has no rows.
  bool has_empty_result = false;
  // True if any column of any row has that value.
  bool has_false = false;
  bool has_null = false;
  // At most ten rows, each with its values joined by `|`.
  std::vector<std::string> first_rows;
};

constexpr std::size_t most_rows_kept = 10;

// Empty parts are kept, so the result has at least one part.
std::vector<std::string_view> split_at(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != text.npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

QueryResults::QueryResults(const ScratchServer& server, const std::string& database,
                           const std::string& script) {
  // The markers are random, so that no value in a result can be mistaken for a marker.
  const auto title = base::random_hex();
  const auto row_end = base::random_hex();
  const auto field_end = base::random_hex();
  const auto null = base::random_hex();
  const auto format = fmt::format(
      "\\pset tuples_only off\n\\pset title {}\n\\pset recordsep {}\n\\pset fieldsep {}\n"
      "\\pset null {}\n",
      title, row_end, field_end, null);
  const auto output = fmt::to_string(fmt::join(server.query(database, format + script), ""));

  // psql prints a result set as its title, the names of its columns, its rows, and "(2 rows)".
  const auto results = split_at(output, title + row_end);
  for (const auto result : std::span(results).subspan(1)) {
    const auto lines = split_at(result, row_end);
    has_empty_result |= lines.back().starts_with("(0");
    for (std::size_t i = 1; i + 1 < lines.size(); ++i) {
      const auto values = split_at(lines[i], field_end);
      has_false |= std::ranges::count(values, "f") > 0;
      has_null |= std::ranges::count(values, null) > 0;
      if (first_rows.size() < most_rows_kept)
        first_rows.push_back(fmt::to_string(fmt::join(values, "|")));
    }
  }
}

using base::ErrorKind;

void check_query(const ScratchServer& server, const std::string& database, const std::string& query,
                 base::Events& events) {
  const QueryResults results(server, database, query);
  const auto fail = [&](std::string_view what, std::string hint = {}) {
    base::throw_failure(fmt::format("{} returned {}", base::quote(query), what), std::move(hint));
  };
  if (results.has_empty_result)
    fail("no rows", "to check that there are none, write SELECT NOT EXISTS (...)");
  if (results.has_false) fail("false");
  if (results.has_null) fail("null");
  events.note(results.first_rows.empty() ? base::quote(query) + " has succeeded"
                                         : fmt::format("{} returned {}", base::quote(query),
                                                       fmt::join(results.first_rows, ", ")));
}

void restore_and_check(const repository::Repository& repository, const DrillOptions& options,
                       const engine::Context& context, RestoreResult& result,
                       DrillOutcome& outcome) {
  const auto began = std::chrono::steady_clock::now();
  ScratchServer server(repository, options.scratch, context);
  result = server.restore();
  outcome.backup = result.backup;
  server.start();
  outcome.recovery =
      std::chrono::floor<std::chrono::microseconds>(std::chrono::steady_clock::now() - began);
  context.events.note(fmt::format("the backup {} has recovered to {} on timeline {}", result.backup,
                                  result.last_record.text(), number_of(result.timeline)));
  if (!options.queries.empty()) server.find_database(options.database);
  check_relations(server, context.jobs);
  for (const auto& query : options.queries)
    check_query(server, options.database, query, context.events);
}

// Damage that the drill has met is recorded like that of any other reader.
void record_drill(const repository::Repository& repository, const repository::Drill& outcome,
                  const engine::Context& context) try {
  repository::Journal(repository).record(outcome);
} catch (const base::Error& error) {
  context.events.warn(fmt::format("the drill's result is not recorded: {}", error.what()),
                      "'barge check' will not report this drill");
}

}  // namespace

RestoreResult drill(const repository::Repository& repository, const DrillOptions& options,
                    const engine::Context& context,
                    const std::function<void(const DrillOutcome&)>& on_outcome) {
  RestoreResult result;
  DrillOutcome outcome;
  const auto started = base::now();
  try {
    restore_and_check(repository, options, engine::ChildContext(context).get(), result, outcome);
  } catch (const std::exception& exception) {
    const auto error = base::as_error(exception);
    // Failing to reach the latest commit counts as a failed drill. Failing to reach any other
    // recovery target may be the user's mistake.
    const auto& target = options.scratch.target;
    const bool is_latest_unreachable =
        (dynamic_cast<const UnreachableTarget*>(&exception) != nullptr ||
         dynamic_cast<const TwoHistories*>(&exception) != nullptr) &&
        target.backup.empty() && !target.timeline &&
        (target.kind == Target::Kind::none || target.kind == Target::Kind::latest);
    if (error.kind() != ErrorKind::cancelled &&
        (error.kind() != ErrorKind::usage || is_latest_unreachable)) {
      record_drill(repository, {started, result.backup, error.what()}, context);
      on_outcome(outcome);
    }
    throw;
  }
  record_drill(repository, {started, result.backup}, context);
  outcome.has_passed = true;
  on_outcome(outcome);
  return result;
}

}  // namespace barge::backup

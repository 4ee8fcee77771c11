#include "cli/output/run_listing.h"

#include <fmt/format.h>
#include <boost/algorithm/string/case_conv.hpp>

#include "base/text.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

using repository::RunRecord;
using repository::RunState;

std::string describe_run_details(const RunRecord& run) {
  std::vector parts{run.backup, run.source.empty() ? "" : "from " + run.source,
                    run.destination.empty() ? "" : "to " + run.destination,
                    run.has_failed() ? run.failure : describe_amounts(run)};
  if (run.is_damaged && !run.has_failed()) parts.emplace_back("its record is damaged");
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, ": "));
}

}  // namespace

JsonObject run_as_json(const RunRecord& run) {
  using Seconds = std::chrono::duration<double>;
  JsonObject object;
  object.text("command", run.command)
      .boolean("ok", run.state == RunState::ok)
      .text("state", name_of(run.state))
      .text("started", base::format_utc(run.started));
  if (run.has_failed())
    object.object("error", JsonObject().text("message", base::escape(run.failure)));
  if (run.is_damaged) return object.boolean("damaged", true);
  if (run.state == RunState::ok || run.state == RunState::failed)
    object.text("finished", base::format_utc(run.finished));
  object.number("seconds", Seconds(run.duration()).count())
      .name("host", run.host)
      .number("files", run.files)
      .number("bytes", run.bytes)
      .number("bytes_stored", run.stored_bytes)
      .number("bytes_freed", run.freed_bytes)
      .number("warning_count", run.warnings);
  if (!run.backup.empty()) object.text("id", run.backup);
  if (run.recovery) object.number("recovery_seconds", Seconds(*run.recovery).count());
  if (!run.source.empty()) object.name("from", run.source);
  if (!run.destination.empty()) object.name("to", run.destination);
  return object;
}

std::string describe_amounts(const RunRecord& run) {
  std::vector<std::string> parts;
  if (run.files > 0) parts.push_back(format_count(run.files, "file"));
  if (run.bytes > 0) parts.push_back(format_size(run.bytes) + " read");
  if (run.stored_bytes > 0) parts.push_back(format_size(run.stored_bytes) + " stored");
  if (run.freed_bytes > 0) parts.push_back(format_size(run.freed_bytes) + " freed");
  if (run.recovery) parts.push_back("recovered in " + format_duration(*run.recovery));
  if (run.warnings > 0) parts.push_back(format_count(run.warnings, "warning"));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string runs_as_table(const std::vector<RunRecord>& runs) {
  std::size_t host_columns = 4;
  for (const auto& run : runs) host_columns = std::max(host_columns, base::escape(run.host).size());
  std::string table;
  const auto add_row = [&](const std::string& started, const std::string& command,
                           const std::string& state, const std::string& time,
                           const std::string& host, const std::string& details) {
    table += fmt::format("{:<25}  {:<7}  {:<7}  {:>11}  {:<{}}  {}", started, command, state, time,
                         base::escape(host), host_columns, base::escape(details));
    table.erase(table.find_last_not_of(' ') + 1) += '\n';
  };
  if (!runs.empty()) add_row("STARTED", "COMMAND", "RESULT", "TIME", "HOST", "DETAILS");
  for (const auto& run : runs) {
    const std::string state(name_of(run.state));
    const bool has_time =
        !run.is_damaged && (run.state == RunState::ok || run.state == RunState::failed);
    add_row(base::format_time(std::chrono::floor<std::chrono::seconds>(run.started)), run.command,
            run.has_failed() ? boost::to_upper_copy(state) : state,
            has_time ? format_duration(run.duration()) : "", run.host, describe_run_details(run));
  }
  return table;
}

}  // namespace barge::cli

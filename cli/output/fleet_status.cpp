#include "cli/output/fleet_status.h"

#include <fmt/format.h>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <array>
#include <map>

#include "backup/health/health.h"
#include "backup/health/run_health.h"
#include "base/text.h"
#include "cli/output/status_report.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

using FleetRow = std::array<std::string, 8>;

std::string age_or(std::optional<base::Time> time, base::Time now, const char* otherwise) {
  return time ? backup::format_age(now - *time) : otherwise;
}

std::string list_problems(const backup::Status& status) {
  std::vector<std::string> problems;
  if (status.refusal && !status.journal.backups.empty())
    problems.emplace_back("restore would be refused");
  if (backup::find_failed_backup(status) != nullptr) problems.emplace_back("backup failed");
  if (const auto* sync = find_last_run(status.runs, "sync"); sync != nullptr && sync->has_failed())
    problems.emplace_back("sync failed");
  if (!status.damage.empty() ||
      std::ranges::any_of(status.journal.backups, &repository::Backup::is_damaged))
    problems.emplace_back("damaged");
  if (!status.repairable.empty()) problems.emplace_back("needs repair");
  if (status.has_stranded_wal || !std::ranges::all_of(status.gaps, &backup::WalGap::is_superseded))
    problems.emplace_back("gap in the WAL");
  if (status.journal.last_drill && !status.journal.last_drill->failure.empty())
    problems.emplace_back("drill failed");
  return fmt::to_string(fmt::join(problems, ", "));
}

FleetRow row_of(const FleetAnswer<backup::Status>& answer, base::Time now) {
  const auto name = base::escape(answer.profile);
  if (!answer.result)
    return {name, "?", "?", "?", "?", "?", "?", base::escape(answer.failure.value().what())};
  const auto& status = *answer.result;
  const auto& journal = status.journal;
  const auto* const newest = status.newest_valid_backup();
  return {name,
          std::to_string(journal.backups.size()),
          newest != nullptr ? backup::format_age(now - newest->finished) : "none",
          age_or(status.caught_up(), now, "-"),
          age_or(journal.last_verified, now, "never"),
          journal.last_drill ? backup::format_age(now - journal.last_drill->time) : "never",
          format_size(status.backup_bytes + status.wal_bytes),
          list_problems(status)};
}

}  // namespace

std::string fleet_as_text(const FleetStatus& fleet, base::Time now) {
  std::vector<FleetRow> rows{
      {"PROFILE", "BACKUPS", "NEWEST", "WAL", "VERIFIED", "DRILL", "SIZE", "PROBLEMS"}};
  for (const auto& answer : fleet) rows.push_back(row_of(answer, now));
  std::array<std::size_t, std::tuple_size_v<FleetRow>> widths{};
  for (const auto& row : rows)
    for (std::size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::max(widths.at(i), row.at(i).size());
  std::string text;
  for (const auto& row : rows) {
    auto line = fmt::format("{:<{}}", row.front(), widths.front());
    for (std::size_t i = 1; i + 1 < row.size(); ++i)
      line += fmt::format("  {:>{}}", row.at(i), widths.at(i));
    text += boost::trim_right_copy(line + "  " + row.back()) + '\n';
  }
  return text;
}

std::vector<JsonObject> fleet_as_json(const FleetStatus& fleet) {
  std::vector<JsonObject> objects;
  for (const auto& [profile, location, status, failure] : fleet) {
    auto& object = objects.emplace_back();
    object.text("profile", profile).text("repo", location).boolean("ok", !failure);
    if (status) object.append(status_as_json(*status));
    if (failure) object.object("error", error_as_json(*failure));
  }
  return objects;
}

// The lines of one metric must stand together, and no line may stand twice. Two profiles can share
// a repository.
std::string fleet_as_metrics(const FleetStatus& fleet) {
  std::string all =
      "# HELP barge_readable Whether the profile's repository could be read.\n"
      "# TYPE barge_readable gauge\n";
  std::set<std::string> locations;
  for (const auto& [profile, location, status, failure] : fleet) {
    all += fmt::format("barge_readable{{profile=\"{}\",repo=\"{}\"}} {}\n",
                       as_metric_label(profile), as_metric_label(location), int{!failure});
    if (status && locations.insert(location).second) all += status_as_metrics(*status, location);
  }
  std::map<std::string_view, std::string> metrics;
  std::set<std::string_view> seen;
  for (const auto line : base::split(all, '\n')) {
    if (line.empty() || !seen.insert(line).second) continue;
    const auto name = line.substr(line.find("barge_"));
    metrics[name.substr(0, name.find_first_of(" {"))].append(line) += '\n';
  }
  std::string text;
  for (const auto& [name, lines] : metrics) text += lines;
  return text;
}

}  // namespace barge::cli

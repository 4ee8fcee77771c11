#include "cli/report/page.h"

#include <algorithm>
#include <array>

#include "backup/health/run_health.h"
#include "cli/report/sections.h"
#include "cli/report/style.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

using backup::Severity;
using Reports = std::vector<RepositoryReport>;

const char* class_of(Severity severity) {
  return std::array{"ok", "warning", "critical"}.at(static_cast<std::size_t>(severity));
}

Html badge_of(Severity severity) {
  return Html::of(R"(<span class="badge {}">{}</span>)", class_of(severity),
                  std::array{"OK", "Warning", "Critical"}.at(static_cast<std::size_t>(severity)));
}

std::string as_sentence(std::string text) {
  // A finding may start with the name of an object, which keeps its spelling.
  if (text.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == text.find(' ') && text.front() != ' ')
    text.front() = static_cast<char>(text.front() - 'a' + 'A');
  return text + '.';
}

std::string time_ago(base::Time time, base::Time now) {
  return backup::format_age(now - time) + " ago";
}

std::uint64_t stored_bytes_of(const RepositoryReport& report) {
  return report.status ? report.status->backup_bytes + report.status->wal_bytes : 0;
}

Html tile(const auto& name, const auto& value, std::string_view detail = "") {
  return Html::of("<div><dt>{}</dt><dd>{}<small>{}</small></dd></div>\n", name, value, detail);
}

Html tile_of_time(std::string_view name, std::optional<base::Time> time, base::Time now) {
  return time ? tile(name, time_ago(*time, now), format_minute(*time)) : tile(name, "never");
}

Html describe_drill(const std::optional<repository::Drill>& drill, base::Time now) {
  if (!drill) return Html("never");
  return drill->failure.empty() ? Html(time_ago(drill->time, now))
                                : Html::of(R"(<span class="bad">failed</span>)");
}

Html tile_of_drill(const backup::Status& status, base::Time now) {
  const auto& drill = status.journal.last_drill;
  const auto recovery = backup::find_recovery_time(status);
  return tile("Last drill", describe_drill(drill, now),
              recovery ? "recovered in " + format_duration(*recovery)
              : drill  ? format_minute(drill->time)
                       : "");
}

Html tile_of_loss(const backup::Status& status, base::Time now) {
  constexpr std::string_view name = "A disaster would lose";
  const auto exposure = backup::find_exposure(status, now);
  if (!exposure.safe_until)
    return tile(name, Html::of(R"(<span class="bad">everything</span>)"), "with a default restore");
  const auto age = backup::format_age(now - *exposure.safe_until);
  return exposure.has_synchronous_receiver
             ? tile(name, "nothing", "or " + age + " if the receiver is lost too")
             : tile(name, age, "of the latest changes");
}

Html tiles_of(const RepositoryReport& report, base::Time now) {
  const auto& status = *report.status;
  const auto* const newest = report.newest();
  if (status.journal.backups.empty()) return {};
  auto tiles = newest != nullptr ? tile_of_time("Newest backup", newest->finished, now)
                                 : tile("Newest backup", "none");
  tiles += tile_of_loss(status, now);
  tiles += tile_of_time("Last verification", status.journal.last_verified, now);
  if (status.subject.is_cluster()) tiles += tile_of_drill(status, now);
  if (newest != nullptr)
    tiles += tile("Data", format_size(newest->bytes), format_count(newest->files, "file"));
  tiles += tile("Stored", format_size(stored_bytes_of(report)),
                format_count(status.journal.backups.size(), "backup") +
                    (status.wal_bytes > 0 ? " and WAL" : ""));
  return Html::of(R"(<dl class="tiles">{}</dl>)", tiles);
}

std::string describe_repository(const RepositoryReport& report) {
  const auto& status = *report.status;
  std::string text = status.subject.is_cluster()      ? "PostgreSQL"
                     : status.journal.backups.empty() ? "Empty"
                                                      : "Plain files";
  if (const auto* newest = report.newest();
      newest != nullptr && backup::ClusterRecord::is_in(newest->details))
    text +=
        fmt::format(" {}", base::from_record<backup::ClusterRecord>(newest->details).major_version);
  if (status.is_second()) text += " · a second copy";
  if (report.location != report.name) text += " · " + report.location;
  text += status.is_encrypted ? " · encrypted" : " · not encrypted";
  return status.space ? text + " · " + format_size(status.space->free_bytes) + " free" : text;
}

Html section_of(const RepositoryReport& report, std::size_t number, bool has_overview,
                base::Time now) {
  Html findings;
  for (const auto& [severity, text] : report.findings) {
    if (severity != Severity::fine)
      findings += Html::of(R"(<li class="{}">{}</li>)", class_of(severity), as_sentence(text));
  }
  auto body = Html::of(R"(<div class="title"><h2>{}</h2>{}{}</div>)", report.name,
                       badge_of(report.severity()),
                       has_overview ? Html::of(R"(<a href="#overview">Overview</a>)") : Html());
  if (report.status) body += Html::of(R"(<p class="note">{}</p>)", describe_repository(report));
  if (!findings.empty()) body += Html::of(R"(<ul class="findings">{}</ul>)", findings);
  if (report.status) {
    body += Html::of("{}\n{}\n{}\n{}\n{}", tiles_of(report, now), time_line_section(report, now),
                     growth_section(report), space_section(report), records_section(report));
  }
  return Html::of("<section id=\"r{}\">{}</section>\n", number, body);
}

Html overview_row(const RepositoryReport& report, std::size_t number, const TimeAxis& axis,
                  base::Time now) {
  const auto* const newest = report.newest();
  const auto reason = report.status && report.severity() != Severity::fine
                          ? Html::of("<small>{}</small>", as_sentence(report.findings.front().text))
                          : Html();
  auto row = Html::of(R"(<td><a href="#r{}">{}</a>{}</td><td>{}</td>)", number, report.name, reason,
                      badge_of(report.severity()));
  if (!report.status) return row += Html::of(R"(<td colspan="4" class="bad">cannot be read</td>)");
  return row += Html::of(
             R"(<td class="tight">{}</td><td class="tight wide">{}</td><td class="line wide">{}</td>)"
             R"(<td class="number wide">{}</td>)",
             newest != nullptr ? time_ago(newest->finished, now) : "none",
             report.status->subject.is_cluster()
                 ? describe_drill(report.status->journal.last_drill, now)
                 : Html(),
             lane_of_restore_points(report, axis).draw(),
             newest != nullptr ? format_size(newest->bytes) : "");
}

Html overview_of(const Reports& reports, base::Time now) {
  auto start = now;
  std::uint64_t data_bytes = 0;
  std::uint64_t stored_bytes = 0;
  for (const auto& report : reports) {
    if (report.status) start = std::min(start, start_of_time_line(report, now));
    if (report.newest() != nullptr && !report.status->is_second())
      data_bytes += report.newest()->bytes;
    stored_bytes += stored_bytes_of(report);
  }
  const TimeAxis axis(std::max(start, now - time_line_length), now);
  Html tiles;
  for (const auto severity : {Severity::critical, Severity::warning, Severity::fine}) {
    tiles += tile(badge_of(severity),
                  std::ranges::count(reports, severity, &RepositoryReport::severity));
  }
  tiles += tile("Data", format_size(data_bytes));
  tiles += tile("Stored", format_size(stored_bytes));
  const auto faulty = std::ranges::count_if(
      reports, [](const RepositoryReport& report) { return report.severity() != Severity::fine; });
  const auto headline = faulty == 0 ? fmt::format("All {} repositories are OK", reports.size())
                                    : fmt::format("{} of {} repositories {} attention", faulty,
                                                  reports.size(), faulty == 1 ? "needs" : "need");
  Html rows;
  for (std::size_t i = 0; i < reports.size(); ++i)
    rows += Html::of("<tr>{}</tr>\n", overview_row(reports[i], i, axis, now));
  return Html::of(
      R"(<section id="overview"><h2>{}</h2><dl class="tiles">{}</dl>)"
      R"(<table class="fleet"><thead><tr>)"
      R"(<th>Profile</th><th>State</th><th>Newest backup</th><th class="wide">Last drill</th>)"
      R"(<th class="line wide">Restorable{}</th><th class="number wide">Data</th></tr></thead>)"
      R"({}</table><div class="wide">{}</div></section>)",
      headline, tiles, axis.draw_labels(), rows, time_line_legend(false));
}

Html footer() {
  return Html::of(
      "<footer><p>A <b>verification</b> reads a backup and checks it against its checksums. A "
      "<b>drill</b> restores a backup, starts PostgreSQL on it and queries it. The <b>WAL</b> is "
      "PostgreSQL's log of changes, which makes the moments between backups restorable.</p>"
      "<p>Each state is the verdict of <code>barge check</code> on the repository's own records. "
      "No database server was asked, and damage may stay unseen until a verification or a drill."
      "</p></footer>");
}

}  // namespace

Html report_as_page(Reports reports, base::Time now) {
  std::ranges::stable_sort(reports, std::greater(), &RepositoryReport::severity);
  const bool has_overview = reports.size() > 1;
  auto body = has_overview ? overview_of(reports, now) : Html();
  for (std::size_t i = 0; i < reports.size(); ++i)
    body += section_of(reports[i], i, has_overview, now);
  const auto exact = base::format_time(now);
  // The empty icon keeps a browser from asking for favicon.ico.
  return Html::of(
      R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Backup report, {0}</title>
<style>{1}</style></head>
<body><header><h1>Backup report</h1><p class="note">Made by barge at {0} (UTC{2})</p></header>
<main>{3}</main>{4}</body></html>
)",
      format_minute(now), report_style(), exact.substr(exact.find_last_of("+-")), body, footer());
}

}  // namespace barge::cli

#include "cli/report/sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <ranges>

#include "cli/output/backup_listing.h"
#include "cli/output/run_listing.h"
#include "cli/output/space_listing.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

using repository::Backup;
using repository::RunRecord;

constexpr std::array<std::pair<std::string_view, std::string_view>, 6> run_titles{
    {{"backup", "Backups"},
     {"sync", "Copies"},
     {"verify", "Verifications"},
     {"drill", "Drills"},
     {"expire", "Expiries"},
     {"repair", "Repairs"}}};

constexpr std::size_t most_table_rows = 40;
constexpr std::size_t most_space_rows = 6;

void mark_backup(Lane& lane, const Backup& backup) {
  lane.add_mark(backup.is_damaged ? Lane::Mark::failure : Lane::Mark::backup, backup.finished,
                fmt::format("{} of {}", backup.is_damaged ? "Damaged backup" : "Backup",
                            format_minute(backup.finished)));
}

std::string name_of_timeline(const backup::Status& status, const backup::Window& window) {
  return status.generation_count > 1
             ? fmt::format("Timeline {}.{}", window.generation, number_of(window.timeline))
             : fmt::format("Timeline {}", number_of(window.timeline));
}

std::vector<std::pair<std::string, Lane>> lanes_of_timelines(const backup::Status& status,
                                                             const TimeAxis& axis) {
  std::vector<std::pair<std::string, Lane>> lanes;
  for (const auto& window : status.windows) {
    if (window.from == window.to || !axis.has(window.to)) continue;
    const auto name = name_of_timeline(status, window);
    if (lanes.empty() || lanes.back().first != name) lanes.emplace_back(name, Lane(axis));
    lanes.back().second.add_span(window.from, window.to);
  }
  return lanes;
}

Lane lane_of_runs(const std::vector<RunRecord>& runs, std::string_view command,
                  const TimeAxis& axis) {
  Lane lane(axis);
  for (const auto& run : runs) {
    if (run.command != command || run.state == repository::RunState::running) continue;
    lane.add_mark(run.has_failed() ? Lane::Mark::failure : Lane::Mark::run, run.started,
                  format_minute(run.started) + (run.failure.empty() ? "" : ": " + run.failure));
  }
  return lane;
}

// Shows the newest rows first. `make_row` gives the cells of one item.
Html folded_table(std::string_view title, const Html& headings, const auto& items,
                  const auto& make_row) {
  if (items.empty()) return {};
  Html rows;
  for (const auto& item : items | std::views::reverse | std::views::take(most_table_rows))
    rows += Html::of("<tr>{}</tr>\n", make_row(item));
  const auto count = items.size() > most_table_rows
                         ? fmt::format("the newest {} of {}", most_table_rows, items.size())
                         : std::to_string(items.size());
  return Html::of(R"(<details><summary>{} ({})</summary><div class="scroll"><table>)"
                  "<thead><tr>{}</tr></thead>\n{}</table></div></details>\n",
                  title, count, headings, rows);
}

Html window_table(const backup::Status& status) {
  return folded_table(
      "Restorable periods", Html::of("<th>From</th><th>To</th><th>History</th>"), status.windows,
      [&](const backup::Window& window) {
        return Html::of(R"(<td class="tight">{}</td><td class="tight">{}</td><td>{}</td>)",
                        format_minute(window.from),
                        window.to == window.from ? "only that moment" : format_minute(window.to),
                        name_of_timeline(status, window));
      });
}

Html backup_table(const backup::Status& status) {
  const auto headings =
      Html::of(R"(<th>Finished</th><th>State</th><th class="number">Size</th>)"
               R"(<th class="number">Added</th><th class="number">Took</th><th>Id</th>)"
               "<th>Label</th>");
  return folded_table("Backups", headings, status.journal.backups, [&](const Backup& backup) {
    return Html::of(
        R"(<td class="tight">{}</td><td class="tight{}">{}{}</td><td class="number">{}</td>)"
        R"(<td class="number">{}</td><td class="number">{}</td><td class="tight">{}</td>)"
        "<td>{}</td>",
        format_minute(backup.finished), backup.is_damaged ? " bad" : "", state_of(backup),
        status.other_backups.contains(backup.id) ? ",other-history" : "", format_size(backup.bytes),
        format_size(backup.stored_bytes), format_duration(backup.finished - backup.started),
        backup.id, label_of(backup));
  });
}

std::string describe_outcome(const RunRecord& run) {
  if (run.is_damaged) return "its record is damaged";
  return run.has_failed() ? run.failure : describe_amounts(run);
}

// The table has only the runs that `is_wanted` accepts.
Html run_table(std::string_view title, std::vector<RunRecord> runs, const auto& is_wanted) {
  std::erase_if(runs, std::not_fn(is_wanted));
  const auto headings = Html::of(
      R"(<th>Started</th><th>Command</th><th>Result</th><th class="number">Took</th><th>Details</th>)");
  return folded_table(title, headings, runs, [](const RunRecord& run) {
    return Html::of(
        R"(<td class="tight">{}</td><td class="tight">{}</td><td class="tight{}">{}</td>)"
        R"(<td class="number">{}</td><td>{}</td>)",
        format_minute(run.started), run.command, run.has_failed() ? " bad" : "", name_of(run.state),
        run.is_damaged ? "" : format_duration(run.duration()), describe_outcome(run));
  });
}

std::string describe_growth(const Backup& first, const Backup& last) {
  const auto change = std::max(first.bytes, last.bytes) - std::min(first.bytes, last.bytes);
  const auto period = backup::format_age(last.finished - first.finished);
  if (change == 0)
    return fmt::format("{}, the same as {} earlier", format_size(last.bytes), period);
  return fmt::format("{}, {} {}{} in {}", format_size(last.bytes),
                     last.bytes > first.bytes ? "up" : "down", format_size(change),
                     first.bytes > 0 ? " (" + format_share(change, first.bytes) + ')' : "", period);
}

// Every database has PostgreSQL's own schemas, which are worth a row only if they have grown.
backup::SpaceUse without_usual_schemas(backup::SpaceUse use) {
  for (auto& database : use.databases) {
    std::erase_if(database.schemas, [](const backup::SpaceShare& schema) {
      return (schema.name.starts_with("pg_") || schema.name == "information_schema") &&
             schema.bytes < 32 * base::mebibyte;
    });
  }
  return use;
}

}  // namespace

base::Time start_of_time_line(const RepositoryReport& report, base::Time now) {
  auto oldest = now;
  for (const auto& backup : report.status->journal.backups)
    oldest = std::min(oldest, backup.finished);
  for (const auto& run : report.runs) oldest = std::min(oldest, run.started);
  const auto* const newest = report.newest();
  return std::min(std::max(oldest, now - time_line_length),
                  newest != nullptr ? newest->finished : now);
}

Lane lane_of_restore_points(const RepositoryReport& report, const TimeAxis& axis) {
  Lane lane(axis);
  for (const auto& window : report.status->windows) lane.add_span(window.from, window.to);
  for (const auto& backup : report.status->journal.backups) mark_backup(lane, backup);
  return lane;
}

Html time_line_section(const RepositoryReport& report, base::Time now) {
  const auto& status = *report.status;
  const auto& backups = status.journal.backups;
  if (backups.empty() && report.runs.empty()) return {};
  const TimeAxis axis(start_of_time_line(report, now), now);
  Html lanes;
  const auto add = [&](std::string_view name, const Lane& lane) {
    lanes += Html::of("<span>{}</span>{}\n", name, lane.draw());
  };
  add("Restorable", lane_of_restore_points(report, axis));
  if (const auto timelines = lanes_of_timelines(status, axis); timelines.size() > 1)
    for (const auto& [name, lane] : timelines) add(name, lane);
  for (const auto& [command, title] : run_titles) {
    if (const auto lane = lane_of_runs(report.runs, command, axis); lane.has_marks())
      add(title, lane);
  }
  const auto older = std::ranges::count_if(backups, [&](const Backup& backup) {
    return backup.finished < now && !axis.has(backup.finished);
  });
  return Html::of(
      R"(<h3>What can be restored, and what has run</h3><div class="lanes">{}{}</div>{}{})", lanes,
      axis.draw_labels(), time_line_legend(true),
      older == 0
          ? Html()
          : Html::of(R"(<p class="note">The repository also has {}, back to {}.</p>)",
                     format_count(static_cast<std::uint64_t>(older), "older backup"),
                     format_minute(std::ranges::min(backups, {}, &Backup::finished).finished)));
}

Html time_line_legend(bool has_runs) {
  return Html::of(
      R"(<p class="legend"><span><i class="backup"></i>a backup</span>)"
      "<span><i></i>any moment can be restored</span>{}"
      R"(<span><b class="bad">&times;</b> {}</span></p>)",
      has_runs ? Html::of(R"(<span><i class="run"></i>a run succeeded</span>)") : Html(),
      has_runs ? "failed or damaged" : "a damaged backup");
}

Html growth_section(const RepositoryReport& report) {
  const auto& status = *report.status;
  std::vector<const Backup*> backups;
  std::vector<SizeAt> sizes;
  std::vector<SizeAt> additions;
  std::uint64_t added_bytes = 0;
  for (const auto& backup : status.journal.backups) {
    backups.push_back(&backup);
    sizes.push_back({backup.finished, backup.bytes});
    additions.push_back({backup.finished, backup.stored_bytes});
    added_bytes += backup.stored_bytes;
  }
  if (backups.size() < 2) return {};
  const auto growth = describe_growth(*backups.front(), *backups.back());
  const auto average = format_size(added_bytes / backups.size()) + " on average, after compression";
  return Html::of(R"(<div class="pair"><figure><h3>Size of the data</h3>)"
                  "<figcaption>{}</figcaption>{}</figure>\n<figure><h3>Added by each backup</h3>"
                  "<figcaption>{}</figcaption>{}</figure></div>\n",
                  growth, draw_sizes(sizes, ChartStyle::area, growth), average,
                  draw_sizes(additions, ChartStyle::bars, average));
}

Html space_section(const RepositoryReport& report) {
  if (!report.space || report.space->bytes == 0) return {};
  const auto& use = *report.space;
  const auto rows = space_as_rows(without_usual_schemas(use), most_space_rows);
  const auto longest = static_cast<double>(std::ranges::max(rows, {}, &SpaceRow::bytes).bytes);
  const auto width_of = [&](std::uint64_t bytes) {
    return 100 * static_cast<double>(bytes) / longest;
  };
  Html table;
  for (const auto& row : rows) {
    table += Html::of(
        R"(<tr class="{}{}"><td>{}</td><td><div class="bar">)"
        R"(<i class="data" style="width:{:.1f}%"></i><i style="width:{:.1f}%"></i></div></td>)"
        R"(<td class="number">{}</td><td class="number">{}</td></tr>)",
        row.is_nested      ? "nested"
        : row.is_remainder ? ""
                           : "top",
        row.is_remainder ? " rest" : "", row.name, width_of(row.bytes - row.index_bytes),
        width_of(row.index_bytes), format_size(row.bytes), format_share(row.bytes, use.bytes));
  }
  const auto note =
      !use.is_of_cluster ? Html::of("The directories of the newest backup")
      : !use.has_names
          ? Html::of(
                "The databases of the newest backup. A write-only key cannot read their names.")
          : Html::of(R"(<span>The databases and schemas of the newest backup</span><span>)"
                     R"(<i class="data"></i>data</span><span><i></i>indexes</span>)");
  return Html::of(R"(<h3>What takes the space</h3><p class="legend">{}</p>)"
                  R"(<table class="space">{}</table>)",
                  note, table);
}

Html records_section(const RepositoryReport& report) {
  const auto tables = Html::of(
      "{}{}{}{}{}", window_table(*report.status), backup_table(*report.status),
      run_table("Drills", report.runs, [](const RunRecord& run) { return run.command == "drill"; }),
      run_table("Failed runs", report.runs, &RunRecord::has_failed),
      run_table("All runs", report.runs, [](const RunRecord&) { return true; }));
  return tables.empty() ? tables : Html::of(R"(<div class="records">{}</div>)", tables);
}

}  // namespace barge::cli

#include <fmt/format.h>

#include <algorithm>

#include "backup/health/run_health.h"
#include "base/text.h"
#include "cli/output/backup_listing.h"
#include "cli/output/run_listing.h"
#include "cli/output/status_report.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

using backup::format_age;
using backup::Status;
using std::chrono::seconds;

constexpr std::size_t chart_columns = 60;

std::string line(std::string_view heading, const std::string& text) {
  return fmt::format("{:<12}{}\n", heading, base::escape(text));
}

std::string describe(const backup::ReceiverStatus& receiver, base::Time now) {
  const auto state = !receiver.is_streaming    ? "not streaming"
                     : receiver.is_copy        ? "streams into the first repository"
                     : receiver.is_silent(now) ? "SILENT for " + format_age(now - receiver.time)
                     : receiver.is_synchronous ? "streaming, synchronous"
                                               : "streaming, asynchronous";
  return fmt::format(
      "on {}, slot {}: {}{}; {}", receiver.host, receiver.slot, state,
      receiver.is_streaming && !receiver.is_on_current_history ? ", from ANOTHER HISTORY"
      : receiver.is_from_standby                               ? ", from a standby"
                                                               : "",
      receiver.caught_up ? "caught up " + format_age(now - *receiver.caught_up) + " ago"
                         : "never caught up");
}

// The times are rounded into the window, so that each printed time is a valid value for --time.
std::string describe(const backup::Window& window) {
  if (window.to == window.from)
    return fmt::format("{}  only with --backup {}",
                       base::format_time(std::chrono::ceil<seconds>(window.from)),
                       window.backups.back());
  const auto from = std::chrono::ceil<seconds>(window.from);
  const auto to = std::chrono::floor<seconds>(window.to);
  return fmt::format("{}  to  {}", base::format_time(from <= to ? from : window.from),
                     base::format_time(from <= to ? to : window.to));
}

std::string draw_windows(const Status& status, base::Time now) {
  if (status.windows.empty()) return "";
  const auto start = std::ranges::min(status.windows, {}, &backup::Window::from).from;
  const auto end = std::max(
      {now, start + seconds(1), std::ranges::max(status.windows, {}, &backup::Window::to).to});
  const auto column_of = [&](base::Time time) {
    const auto share =
        std::chrono::duration<double>(std::clamp(time, start, end) - start) / (end - start);
    return static_cast<std::size_t>(share * (chart_columns - 1) + 0.5);
  };
  const auto heading_of = [&](unsigned generation, postgres::Timeline timeline) {
    return fmt::format(
        "  {}timeline {:<4}",
        status.generation_count > 1 ? fmt::format("generation {:<3}", generation) : "",
        number_of(timeline));
  };
  std::map<std::pair<unsigned, postgres::Timeline>, std::string> rows;
  std::string list;
  for (const auto& window : status.windows) {
    auto& row =
        rows.try_emplace({window.generation, window.timeline}, chart_columns, '.').first->second;
    for (auto column = column_of(window.from); column <= column_of(window.to); ++column)
      if (row[column] != 'o') row[column] = '=';
    for (const auto& id : window.backups) row[column_of(status.journal.find(id)->finished)] = 'o';
    list += heading_of(window.generation, window.timeline) + describe(window) + '\n';
  }
  std::string chart = "\nRestorable (o a backup, = any instant)\n";
  for (const auto& [place, row] : rows) chart += heading_of(place.first, place.second) + row + '\n';
  return chart +
         fmt::format("{:{}}{:<{}}now\n\n", "", heading_of(1, postgres::Timeline::first).size(),
                     format_age(now - start) + " ago", chart_columns - 3) +
         list;
}

std::string describe_loss(const Status& status, base::Time now) {
  const auto exposure = find_exposure(status, now);
  if (!exposure.safe_until)
    return "a disaster now would lose EVERYTHING, since nothing can be restored by default";
  const auto loss =
      fmt::format("the {} of the last {}", status.subject.is_cluster() ? "commits" : "changes",
                  format_age(now - *exposure.safe_until));
  return exposure.has_synchronous_receiver ? "a disaster now would lose nothing, or " + loss +
                                                 " if the receiver's spool is lost too"
                                           : "a disaster now would lose " + loss;
}

std::string describe_runs(const Status& status, base::Time now) {
  std::string text;
  const auto* const failed_backup = find_failed_backup(status);
  for (const auto& run : status.runs) {
    const auto what = run.command + (run.destination.empty() ? "" : " to " + run.destination) +
                      (run.host.empty() ? "" : " on " + run.host);
    if (run.state == repository::RunState::running) {
      const auto amounts = describe_amounts(run);
      text += line("Running", fmt::format("{} for {}{}{}", what, format_age(now - run.started),
                                          amounts.empty() ? "" : "; ", amounts));
    } else if (&run == failed_backup ||
               (run.has_failed() && &run == find_last_run(status.runs, run.command) &&
                &run != find_drill_run(status) &&
                (run.command != "backup" || !run.backup.empty()))) {
      text += line("FAILED", fmt::format("{}, {} ago: {}", what, format_age(now - run.finished),
                                         run.failure));
    }
  }
  return text;
}

}  // namespace

std::string describe_key_change(const backup::FormerKeyReach& reach, base::Time now) {
  auto text = "changed " + format_age(now - reach.rotated) + " ago; ";
  if (reach.backups == 0) return text + "the old key opens no backup";
  text += "the old key still opens " + format_count(reach.backups, "backup");
  if (reach.pinned < reach.backups) {
    text += reach.ends ? " until about " +
                             base::format_time(std::chrono::ceil<std::chrono::minutes>(*reach.ends))
                       : ", until 'barge expire' removes them";
  }
  return reach.pinned == 0
             ? text
             : fmt::format("{} ({} pinned, and so kept for ever)", text, reach.pinned);
}

std::string status_as_text(const Status& status, const std::string& location, base::Time now) {
  const auto& journal = status.journal;
  const auto* const newest = status.newest_valid_backup();
  auto text =
      line("Repository",
           fmt::format("{}{}{}{}", location, status.is_encrypted ? ", encrypted" : "",
                       status.subject.is_cluster()
                           ? fmt::format(", cluster {}", status.subject.system_identifier)
                           : "",
                       status.space ? ", " + format_size(status.space->free_bytes) + " free" : ""));
  text += line("Backups",
               fmt::format("{} in {}{}", journal.backups.size(), format_size(status.backup_bytes),
                           newest != nullptr
                               ? "; the newest is " + format_age(now - newest->finished) + " old"
                               : ""));
  if (status.subject.is_cluster())
    text += line("WAL", format_count(status.wal_segments, "segment") + " in " +
                            format_size(status.wal_bytes));
  if (status.former_keys) text += line("Key", describe_key_change(*status.former_keys, now));
  if (status.refusal) {
    text += line("Restore", fmt::format("WOULD BE REFUSED: {}", status.refusal->what()));
    if (!status.refusal->hint().empty()) text += line("", status.refusal->hint());
  } else if (!status.present.empty()) {
    text += line("Restore", fmt::format("follows timeline {} of generation {}, to {}",
                                        number_of(status.present.front().timeline()),
                                        status.generation, status.present_end.text()));
  }
  text += line("At risk", describe_loss(status, now));
  for (const auto& branch : status.other_branches) {
    text +=
        line("Branch",
             fmt::format(
                 "timeline {0} forks at {1} and has {2}; 'barge expire --timeline {0}' removes it",
                 number_of(branch.timeline), branch.fork.text(),
                 format_count(branch.backups, "backup")));
  }
  for (const auto& receiver : status.receivers) text += line("Receiver", describe(receiver, now));
  text += line("Verified",
               journal.last_verified ? format_age(now - *journal.last_verified) + " ago" : "never");
  if (const auto& drill = journal.last_drill) {
    const auto recovery = find_recovery_time(status);
    text += line("Drill",
                 fmt::format("{} {} ago{}{}", drill->failure.empty() ? "passed" : "FAILED",
                             format_age(now - drill->time),
                             recovery ? ", with a recovery of " + format_duration(*recovery) : "",
                             drill->failure.empty() ? "" : ": " + drill->failure));
  }
  text += describe_runs(status, now);
  for (const auto& gap : status.gaps) {
    text +=
        line("GAP", fmt::format("from {} to {} on timeline {}; {}", gap.begin.text(),
                                gap.end.text(), number_of(gap.timeline),
                                gap.is_superseded ? "a backup follows it" : "take a backup now"));
  }
  if (status.has_stranded_wal && status.gaps.empty())
    text += line("GAP", "no backup leads to the newest WAL; take a backup now");
  for (const auto& name : status.damage) text += line("DAMAGED", name);
  for (const auto& name : status.repairable)
    text += line("DAMAGED", name + ", which 'barge repair' puts right");
  return text + (journal.backups.empty() ? "" : "\n") +
         backups_as_table(journal.backups, status.other_backups) + draw_windows(status, now);
}

}  // namespace barge::cli

#include <fmt/core.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <array>

#include "backup/health/health.h"
#include "backup/health/run_health.h"
#include "base/text.h"
#include "cli/output/backup_listing.h"
#include "cli/output/run_listing.h"
#include "cli/output/status_report.h"

namespace barge::cli {
namespace {

using backup::Status;
using base::format_utc;

JsonObject as_json(const repository::Backup& backup) { return backup_as_json(backup); }

JsonObject as_json(const backup::ReceiverStatus& receiver) {
  JsonObject object;
  object.name("host", receiver.host)
      .text("slot", receiver.slot)
      .text("reported", format_utc(receiver.time))
      .boolean("streaming", receiver.is_streaming)
      .boolean("synchronous", receiver.is_synchronous)
      .boolean("from_standby", receiver.is_from_standby)
      .number("generation", receiver.generation)
      .number("timeline", number_of(receiver.timeline))
      .text("lsn", receiver.stored_end.text());
  if (receiver.caught_up) object.text("caught_up", format_utc(*receiver.caught_up));
  return object;
}

JsonObject as_json(const backup::WalGap& gap) {
  return JsonObject()
      .number("timeline", number_of(gap.timeline))
      .text("begin_lsn", gap.begin.text())
      .text("end_lsn", gap.end.text())
      .boolean("superseded", gap.is_superseded);
}

JsonObject as_json(const backup::Window& window) {
  return JsonObject()
      .number("generation", window.generation)
      .number("timeline", number_of(window.timeline))
      .text("from", format_utc(window.from))
      .text("to", format_utc(window.to))
      .text("begin_lsn", window.begin.text())
      .text("end_lsn", window.end.text())
      .texts("backups", window.backups);
}

JsonObject as_json(const backup::OtherBranch& branch) {
  return JsonObject()
      .number("timeline", number_of(branch.timeline))
      .text("fork_lsn", branch.fork.text())
      .number("backups", branch.backups);
}

template <typename Item>
std::vector<JsonObject> each_as_json(const std::vector<Item>& items) {
  std::vector<JsonObject> objects;
  objects.reserve(items.size());
  for (const auto& item : items) objects.push_back(as_json(item));
  return objects;
}

double in_seconds(base::Time time) { return static_cast<double>(base::to_number(time)) / 1e6; }

double in_seconds(std::chrono::duration<double> duration) { return duration.count(); }

constexpr std::array recorded_commands{"backup", "sync", "expire", "verify", "drill", "repair"};

JsonObject runs_as_json(const Status& status, base::Time now) {
  std::vector<JsonObject> running;
  for (const auto& run : status.runs)
    if (run.state == repository::RunState::running) running.push_back(run_as_json(run));
  JsonObject last_runs;
  for (const auto* command : recorded_commands)
    if (const auto* run = find_last_run(status.runs, command))
      last_runs.object(command, run_as_json(*run));
  JsonObject object;
  object.objects("running", running).object("last_runs", last_runs);
  if (const auto* run = find_failed_backup(status))
    object.object("failed_backup", run_as_json(*run));
  if (const auto exposure = find_exposure(status, now); exposure.safe_until) {
    object.object("at_risk", JsonObject()
                                 .text("since", format_utc(*exposure.safe_until))
                                 .number("seconds", in_seconds(now - *exposure.safe_until))
                                 .boolean("in_spool", exposure.has_synchronous_receiver));
  }
  return object;
}

// `labels` is the text between the braces.
std::string runs_as_metrics(const Status& status, const std::string& labels) {
  std::string text;
  const auto add = [&](const char* name, const char* help, const auto& value_of) {
    std::string samples;
    for (const auto* command : recorded_commands) {
      if (const std::optional<double> value = value_of(command))
        samples += fmt::format("barge_{}{{{},command=\"{}\"}} {}\n", name, labels, command, *value);
    }
    if (!samples.empty())
      text += fmt::format("# HELP barge_{0} {1}\n# TYPE barge_{0} gauge\n{2}", name, help, samples);
  };
  const auto of_last_run = [&](auto value_of) {
    return [&status, value_of](const char* command) {
      const auto* const run = find_last_run(status.runs, command);
      return run != nullptr ? std::optional<double>(value_of(*run)) : std::nullopt;
    };
  };
  add("running", "Runs of the command that are alive.", [&](const char* command) {
    return static_cast<double>(std::ranges::count_if(status.runs, [&](const auto& run) {
      return run.command == command && run.state == repository::RunState::running;
    }));
  });
  add("last_run_ok", "Whether the last run of the command succeeded.",
      of_last_run([](const auto& run) { return run.has_failed() ? 0.0 : 1.0; }));
  add("last_run_timestamp_seconds", "When the last run of the command ended.",
      of_last_run([](const auto& run) { return in_seconds(run.finished); }));
  add("last_run_duration_seconds", "How long the last run of the command took.",
      of_last_run([](const auto& run) { return in_seconds(run.duration()); }));
  return text;
}

}  // namespace

JsonObject former_keys_as_json(const backup::FormerKeyReach& reach) {
  JsonObject object;
  object.text("replaced", format_utc(reach.rotated))
      .number("backups", reach.backups)
      .number("pinned", reach.pinned);
  if (reach.ends) object.text("until", format_utc(*reach.ends));
  return object;
}

JsonObject status_as_json(const Status& status) {
  const auto& journal = status.journal;
  JsonObject object;
  object.objects("backups", each_as_json(journal.backups))
      .objects("gaps", each_as_json(status.gaps))
      .objects("windows", each_as_json(status.windows))
      .objects("receivers", each_as_json(status.receivers))
      .texts("damaged_objects", status.damage)
      .texts("repairable_objects", {status.repairable.begin(), status.repairable.end()})
      .boolean("encrypted", status.is_encrypted)
      .number("backup_bytes", status.backup_bytes)
      .number("wal_bytes", status.wal_bytes)
      .number("wal_segments", status.wal_segments);
  if (status.subject.is_cluster()) {
    object.text("system_identifier", std::to_string(status.subject.system_identifier))
        .number("generation", status.generation)
        .texts("other_backups", {status.other_backups.begin(), status.other_backups.end()})
        .objects("other_branches", each_as_json(status.other_branches));
  }
  if (status.present.size() == 1)
    object.number("timeline", number_of(status.present.front().timeline()));
  object.boolean("restorable", status.is_restorable());
  if (status.refusal) object.text("refusal", base::escape(status.refusal->what()));
  if (status.former_keys) object.object("old_key", former_keys_as_json(*status.former_keys));
  if (status.space) object.number("free_bytes", status.space->free_bytes);
  if (journal.last_verified) object.text("verified", format_utc(*journal.last_verified));
  if (const auto& drill = journal.last_drill) {
    JsonObject fields;
    fields.text("time", format_utc(drill->time))
        .text("id", drill->backup)
        .boolean("passed", drill->failure.empty())
        .text("failure", base::escape(drill->failure));
    if (const auto recovery = find_recovery_time(status))
      fields.number("recovery_seconds", in_seconds(*recovery));
    object.object("drill", fields);
  }
  return object.append(runs_as_json(status, base::now()));
}

std::string as_metric_label(const std::string& text) {
  return boost::replace_all_copy(boost::replace_all_copy(base::escape(text), "\\", "\\\\"), "\"",
                                 "\\\"");
}

std::string status_as_metrics(const Status& status, const std::string& location) {
  const auto label = as_metric_label(location);
  std::string text;
  const auto add = [&](const char* name, const char* help, auto value) {
    text +=
        fmt::format("# HELP barge_{0} {1}\n# TYPE barge_{0} gauge\nbarge_{0}{{repo=\"{2}\"}} {3}\n",
                    name, help, label, value);
  };
  const auto& journal = status.journal;
  add("restorable", "Whether the default restore would be accepted.", int{status.is_restorable()});
  add("second_repository", "Whether sync fills the repository, and no receiver does.",
      int{status.is_second()});
  add("backups", "Backups that are listed.", journal.backups.size());
  add("damaged_backups", "Backups that cannot be restored in full.",
      std::ranges::count(journal.backups, true, &repository::Backup::is_damaged));
  add("damaged_objects", "Objects and WAL files that are damaged or missing.",
      status.damage.size());
  add("repairable_objects", "Damaged objects of which nothing is lost yet.",
      status.repairable.size());
  add("backups_stored_bytes", "Space that all backups use in the repository.", status.backup_bytes);
  add("wal_stored_bytes", "Space that the WAL uses in the repository.", status.wal_bytes);
  add("wal_segments", "Segments of WAL that are archived.", status.wal_segments);
  add("wal_open_gaps", "Gaps in the WAL that no backup follows.",
      std::max<std::ptrdiff_t>(
          std::ranges::count(status.gaps, false, &backup::WalGap::is_superseded),
          status.has_stranded_wal ? 1 : 0));
  if (status.space)
    add("free_bytes", "Free space on the repository's disk.", status.space->free_bytes);
  if (const auto* newest = status.newest_valid_backup()) {
    add("last_backup_timestamp_seconds", "When the newest valid backup ended.",
        in_seconds(newest->finished));
    add("last_backup_duration_seconds", "How long the newest valid backup took.",
        std::chrono::duration<double>(newest->finished - newest->started).count());
    add("last_backup_size_bytes", "Total size of the files in the newest valid backup.",
        newest->bytes);
    add("last_backup_stored_bytes", "Bytes that the newest valid backup added to the repository.",
        newest->stored_bytes);
  }
  if (const auto time = status.caught_up())
    add("wal_caught_up_timestamp_seconds",
        "When the archive was last caught up with the receiver's server.", in_seconds(*time));
  if (!status.receivers.empty()) {
    add("receiver_streaming", "Whether the receiver streamed when it last reported.",
        int{status.main_receiver()->is_streaming});
    add("receiver_synchronous", "Whether commits waited for the receiver when it last reported.",
        int{status.main_receiver()->is_synchronous});
    add("receiver_from_standby",
        "Whether the receiver's server was a standby, which may itself lag.",
        int{status.main_receiver()->is_from_standby});
  }
  if (journal.last_verified)
    add("last_verify_timestamp_seconds", "When a backup was last read in full and found intact.",
        in_seconds(*journal.last_verified));
  if (const auto& drill = journal.last_drill) {
    add("last_drill_timestamp_seconds", "When the last drill began.", in_seconds(drill->time));
    add("last_drill_passed", "Whether the last drill passed.", int{drill->failure.empty()});
  }
  if (const auto recovery = find_recovery_time(status))
    add("last_drill_recovery_seconds", "How long the last drill took to restore and recover.",
        in_seconds(*recovery));
  add("backup_failed", "Whether a backup has failed since the last good one.",
      int{find_failed_backup(status) != nullptr});
  const auto now = base::now();
  if (const auto time = find_exposure(status, now).safe_until)
    add("safe_until_timestamp_seconds", "The time up to which the repository has every change.",
        in_seconds(*time));
  const auto findings =
      judge_repository(status, {.backup_age = {}, .wal_age = {}, .verify_age = {}}, now);
  add("check_state", "The exit code of barge check without its limits on ages.",
      static_cast<int>(std::ranges::max(findings, {}, &backup::Finding::severity).severity));
  add("status_timestamp_seconds", "When these metrics were read.", in_seconds(now));
  return text + runs_as_metrics(status, fmt::format("repo=\"{}\"", label));
}

}  // namespace barge::cli

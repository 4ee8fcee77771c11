#include "backup/health/health.h"

#include <fmt/core.h>

#include <algorithm>

#include "backup/health/push_health.h"
#include "backup/health/run_health.h"
#include "backup/retention/retention.h"
#include "base/environment.h"
#include "base/text.h"
#include "postgres/client/standby_names.h"

namespace barge::backup {
namespace {

using namespace std::chrono_literals;
using Findings = std::vector<Finding>;

void add_if(Findings& findings, bool condition, Severity severity, std::string text) {
  if (condition) findings.push_back({severity, std::move(text)});
}

Severity critical_if_older(std::chrono::microseconds age,
                           std::optional<std::chrono::milliseconds> limit) {
  return limit && age > *limit ? Severity::critical : Severity::fine;
}

void judge_backups(Findings& findings, const Status& status, const HealthLimits& limits,
                   base::Time now) {
  const auto& journal = status.journal;
  if (const auto* newest = status.newest_valid_backup()) {
    const auto age = now - newest->finished;
    findings.push_back({critical_if_older(age, limits.backup_age),
                        "the newest backup is " + format_age(age) + " old"});
    add_if(findings, age < -clock_slack, Severity::critical,
           "the newest backup is dated in the future");
    const auto record = ClusterRecord::is_in(newest->details)
                            ? base::from_record<ClusterRecord>(newest->details)
                            : ClusterRecord();
    add_if(
        findings,
        record.may_lag && limits.backup_age && age <= *limits.backup_age &&
            now - record.last_commit > *limits.backup_age,
        Severity::critical,
        fmt::format("the newest backup is of a standby that was not seen to follow a primary, and "
                    "has no commit of the last {}",
                    format_age(now - record.last_commit)));
    add_if(findings, record.checksum_failures > 0, Severity::warning,
           "pages of the newest backup fail their checksums");
  } else {
    findings.push_back({Severity::critical, "there is no backup that can be restored"});
  }
  if (const auto count = std::ranges::count(journal.backups, true, &repository::Backup::is_damaged);
      count > 0)
    findings.push_back({Severity::critical, fmt::format("{} of {} backups are damaged", count,
                                                        journal.backups.size())});
  if (!status.damage.empty()) {
    findings.push_back(
        {Severity::critical, fmt::format("{}{} is damaged", status.damage.front(),
                                         status.damage.size() > 1 ? ", among others," : "")});
  }
  if (!status.repairable.empty()) {
    findings.push_back(
        {Severity::warning, fmt::format("{}{} needs 'barge repair'", *status.repairable.begin(),
                                        status.repairable.size() > 1 ? ", among others," : "")});
  }
  if (const auto since = journal.last_verified ? journal.last_verified : journal.first_published) {
    add_if(findings, journal.last_verified > now + clock_slack, Severity::warning,
           "the last verification is dated in the future");
    add_if(findings, limits.verify_age && now - *since > *limits.verify_age, Severity::warning,
           "nothing has been verified for " + format_age(now - *since));
  }
  if (const auto& drill = journal.last_drill) {
    findings.push_back(
        drill->failure.empty()
            ? Finding{Severity::fine, "a drill passed " + format_age(now - drill->time) + " ago"}
            : Finding{Severity::critical, "the last drill failed: " + drill->failure});
  }
}

void judge_wal(Findings& findings, const Status& status, const HealthLimits& limits,
               base::Time now) {
  bool has_gap = false;
  for (const auto& gap : status.gaps) {
    if (gap.is_superseded && !gap.is_fault()) continue;
    add_if(findings, !std::exchange(has_gap, true), Severity::critical,
           fmt::format("the WAL has a gap from {} to {} on timeline {}", gap.begin.text(),
                       gap.end.text(), number_of(gap.timeline)));
  }
  add_if(findings, status.has_stranded_wal && !has_gap && status.newest_valid_backup() != nullptr,
         Severity::critical, "there is a gap between the backups and the newest WAL");
  if (status.receivers.empty()) {
    return add_if(findings, limits.requires_synchronous, Severity::critical,
                  "no receiver has ever reported");
  }
  const auto& receiver = *status.main_receiver();
  const bool is_on_other_history = receiver.is_streaming && !receiver.is_on_current_history;
  add_if(findings,
         limits.requires_synchronous &&
             !(receiver.is_streaming && (receiver.is_synchronous || limits.asks_server)),
         Severity::critical, "the receiver is not synchronous");
  add_if(findings,
         limits.requires_synchronous && !limits.asks_server && receiver.is_streaming &&
             !receiver.is_copy && receiver.is_silent(now),
         Severity::critical, "the receiver has been silent for " + format_age(now - receiver.time));
  add_if(findings, is_on_other_history && (limits.wal_age || limits.requires_synchronous),
         Severity::critical,
         fmt::format("the receiver streams timeline {} of generation {}, which a default restore "
                     "does not follow",
                     number_of(receiver.timeline), receiver.generation));
  if (!limits.wal_age || is_on_other_history) return;
  add_if(findings, receiver.time > now + clock_slack, Severity::critical,
         "the receiver's last report is dated in the future");
  if (const auto caught_up = status.caught_up()) {
    findings.push_back(
        {critical_if_older(now - *caught_up, limits.wal_age),
         fmt::format("the receiver was last caught up {} ago{}", format_age(now - *caught_up),
                     receiver.is_from_standby ? ", with a standby that may itself lag" : "")});
  } else {
    findings.push_back(
        {std::max(Severity::warning, critical_if_older(now - receiver.time, limits.wal_age)),
         "the receiver has not caught up yet"});
  }
  add_if(findings, !receiver.is_streaming, Severity::warning, "the receiver is not streaming");
}

// `state` is the receiver's sync_state. It is empty if our role lacks pg_read_all_stats and so
// cannot see the state of another role's connection.
bool commits_wait_for(postgres::Connection& server, const std::string& state,
                      const std::string& name) {
  const auto level = server.show("synchronous_commit");
  const auto names = server.show("synchronous_standby_names");
  const auto row = server.query_row(
      "SELECT pg_is_in_recovery(), count(*) FROM pg_stat_replication WHERE sync_state = 'quorum'",
      2);
  if (level == "off" || level == "local" || row[0] == "t") return false;
  if (state.empty()) return postgres::requires_standby(names, name);
  // If a quorum has more standbys than it requires, a commit need not wait for the receiver.
  return state == "sync" || (state == "quorum" && base::parse_integer<std::size_t>(row[1]) <=
                                                      postgres::count_required_standbys(names));
}

// `status` must have been read before this call. Otherwise the repository could hold newer WAL than
// the server reports here.
Findings judge_identity(postgres::Connection& server, const Status& status) {
  const auto row = server.query_row(
      "SELECT system_identifier, CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_flush_lsn() "
      "END, CASE WHEN NOT pg_is_in_recovery() THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) "
      "END, (SELECT last_archived_wal FROM pg_stat_archiver) FROM pg_control_system()",
      4);
  const auto critical = [&](const std::string& text) {
    return Findings{{Severity::critical, server.description() + ' ' + text}};
  };
  // SQL returns the system identifier as a signed number.
  const auto identifier =
      static_cast<std::uint64_t>(base::parse_integer<std::int64_t>(row[0]).value_or(0));
  if (!status.subject.is_cluster())
    return critical("is not in this repository, which holds no cluster");
  if (identifier != status.subject.system_identifier) {
    return critical(fmt::format(
        "is another cluster: it has system identifier {}, but a default restore gives {}; "
        "if it is the real server, run 'barge backup --adopt' on it",
        identifier, status.subject.system_identifier));
  }
  // The last segment that the server has archived shows which generation receives its WAL.
  const auto pushed = row[3].substr(0, 24);
  for (const auto& former : status.active_former_generations) {
    if (former.subject == status.subject && !former.last_pushed.empty() &&
        pushed == former.last_pushed && pushed != status.last_pushed) {
      return critical(
          fmt::format("archives to generation {}, but a default restore takes {}; if it "
                      "is the real server, run 'barge backup --adopt' on it",
                      former.number, status.generation));
    }
  }
  const auto end = Lsn::parse(row[1]);
  if (!end || status.present.size() != 1) return {};
  const auto timeline = base::parse_integer<std::uint32_t>(row[2], 16).value_or(0);
  const auto present = number_of(status.present.front().timeline());
  const auto has_server_timeline = [&](const OtherBranch& branch) {
    return number_of(branch.timeline) == timeline;
  };
  if (timeline < present || std::ranges::any_of(status.other_branches, has_server_timeline)) {
    return critical(fmt::format("is on timeline {}, but a default restore follows timeline {}",
                                timeline, present));
  }
  if (timeline > present || *end >= status.present_end) return {};
  return critical(
      fmt::format("has gone back in time: its WAL ends at {}, but the archived WAL ends at {}",
                  end->text(), status.present_end.text()));
}

Findings judge_slot(postgres::Connection& connection, const postgres::SlotName& slot,
                    const HealthLimits& limits) {
  const auto rows = connection.query(
      "SELECT wal_status, active, (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() "
      "ELSE pg_current_wal_lsn() END - restart_lsn)::bigint, sync_state, application_name "
      "FROM pg_replication_slots LEFT JOIN pg_stat_replication ON pid = active_pid WHERE slot_name "
      "= $1",
      {slot.text()});
  const auto name = "the slot " + base::quote(slot.text());
  if (rows.empty())
    return {{Severity::critical,
             fmt::format("{} is lost: {} does not have it", name, connection.description())}};
  const auto& row = rows.front();
  if (row[0] == "lost")
    return {{Severity::critical, name + " is lost: the server has removed WAL that it held"}};

  Findings findings;
  const auto lag = base::parse_integer<std::uint64_t>(row[2]).value_or(0);
  add_if(findings, row[1] != "t", Severity::critical, "no receiver is connected to " + name);
  add_if(findings, row[0] == "unreserved", Severity::critical, name + " is about to lose WAL");
  findings.push_back({lag > limits.slot_lag_bytes ? Severity::critical : Severity::fine,
                      fmt::format("{} is {} MiB behind",
                                  row[1] == "t" ? "the receiver acknowledges WAL and" : name,
                                  lag / base::mebibyte)});
  add_if(findings, limits.requires_synchronous && !commits_wait_for(connection, row[3], row[4]),
         Severity::critical, "the server's commits do not wait for the receiver");
  return findings;
}

}  // namespace

std::vector<Finding> judge_repository(const Status& status, const HealthLimits& limits,
                                      base::Time now) {
  auto findings = judge_runs(status, now);
  judge_backups(findings, status, limits, now);
  judge_wal(findings, status, limits, now);
  if (status.refusal && !status.journal.backups.empty()) {
    findings.insert(findings.begin(),
                    {Severity::critical,
                     fmt::format("a restore would be refused: {}", status.refusal->what())});
  }
  for (const auto& branch : status.other_branches) {
    findings.push_back(
        {Severity::fine, fmt::format("timeline {} is another branch", number_of(branch.timeline))});
  }
  for (const auto& former : status.active_former_generations) {
    findings.push_back(
        {Severity::fine, fmt::format("the server of generation {} has committed transactions since "
                                     "generation {} was adopted",
                                     former.number, status.generation)});
  }
  return findings;
}

std::vector<Finding> judge_server(const postgres::ConnectParameters& server,
                                  const repository::Repository* repository, const Status* status,
                                  const std::optional<postgres::SlotName>& slot,
                                  const HealthLimits& limits,
                                  const base::Cancellation& cancellation) try {
  auto parameters = server;
  parameters["application_name"] = "barge-check";
  if (base::environment_variable("PGDATABASE").empty() &&
      base::environment_variable("PGSERVICE").empty() && !parameters.contains("service"))
    parameters.emplace("dbname", "postgres");
  if (parameters["host"].find(',') != std::string::npos)
    parameters.emplace("target_session_attrs", "read-write");
  std::erase_if(parameters, [](const auto& parameter) { return parameter.second.empty(); });
  postgres::Connection connection(parameters, cancellation);
  connection.set_timeout(30s);
  if (auto findings = status != nullptr ? judge_identity(connection, *status) : Findings();
      !findings.empty())
    return findings;
  if (slot) return judge_slot(connection, *slot, limits);
  if (repository == nullptr || status == nullptr) return {};
  return judge_pushes(connection, *repository, *status, limits, cancellation);
} catch (const base::Error& error) {
  if (error.kind() != base::ErrorKind::unreachable && error.kind() != base::ErrorKind::failed)
    throw;
  return {{Severity::critical, error.what()}};
}

std::string format_age(std::chrono::microseconds age) {
  if (age < 2min) return fmt::format("{} s", std::max<std::int64_t>(age / 1s, 0));
  if (age < 2h) return fmt::format("{} min", age / 1min);
  return age < 48h ? fmt::format("{} h", age / 1h) : fmt::format("{} days", age / 24h);
}

}  // namespace barge::backup

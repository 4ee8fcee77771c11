#include "backup/capture/backup_session.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.h"

namespace barge::backup {
namespace {

using namespace std::chrono_literals;
using postgres::Lsn;
using postgres::require_parsed;

constexpr auto query_timeout = 5min;

}  // namespace

postgres::ConnectParameters with_backup_parameters(postgres::ConnectParameters parameters) {
  parameters["application_name"] = "barge-backup";
  // Paths are bytes.
  parameters["client_encoding"] = "SQL_ASCII";
  return parameters;
}

// A replication connection is idle during the checkpoint and does not accept SET. A
// wal_sender_timeout chosen to detect a lost standby quickly is too short for a backup that keeps
// its host busy. Only a warning tells that the server leaves a file out.
postgres::ConnectParameters replication_parameters_for(const postgres::Connection& other,
                                                       bool has_short_sender_timeout) {
  auto parameters = other.parameters_of_this_server();
  parameters["options"] = other.parameter("options") + " -c client_min_messages=warning" +
                          (other.major_version() >= 14 ? " -c idle_session_timeout=0" : "") +
                          (has_short_sender_timeout ? " -c wal_sender_timeout=1min" : "");
  return parameters;
}

BackupSession::BackupSession(postgres::ConnectParameters parameters,
                             const base::Cancellation& cancellation)
    : cancellation_(cancellation),
      connection_(with_backup_parameters(std::move(parameters)), cancellation) {
  connection_.prepare_for_long_work();
  const auto row = connection_.query_row(
      "SELECT pg_is_in_recovery(), setting::int BETWEEN 1 AND 59999 FROM pg_settings "
      "WHERE name = 'wal_sender_timeout'",
      2);
  is_standby_ = row[0] == "t";
  has_short_sender_timeout_ = row[1] == "t";
}

bool BackupSession::is_receiving() {
  return !connection_
              .query(
                  "SELECT pid FROM pg_stat_wal_receiver WHERE CASE WHEN pg_is_in_recovery() THEN "
                  "NOT pg_is_wal_replay_paused() END")
              .empty();
}

std::string BackupSession::caught_up_receiver() {
  return connection_.query_row(
      "SELECT max(pid) FROM pg_stat_wal_receiver WHERE pg_last_wal_replay_lsn() >= "
      "pg_last_wal_receive_lsn() AND coalesce(status, 'streaming') = 'streaming'")[0];
}

std::string BackupSession::setting(const std::string& name) {
  // pg_settings hides a setting for which current_setting would raise a permission error. But
  // pg_settings lacks custom settings that belong to no loaded module.
  return connection_.query_row(name.find('.') == std::string::npos
                                   ? "SELECT max(setting) FROM pg_settings WHERE name = $1"
                                   : "SELECT current_setting($1, true)",
                               1, {name})[0];
}

std::vector<ServerSetting> BackupSession::security_settings() {
  std::vector<ServerSetting> settings;
  for (const auto& row : connection_.query(
           "SELECT name, setting, source FROM pg_settings "
           "WHERE name ~ '^(ssl|ssl_[a-z0-9_]*|krb_server_keyfile)$' ORDER BY name")) {
    if (row.at(1).find_first_of("\r\n") == std::string::npos)
      settings.push_back({row.at(0), row.at(1), row.at(2)});
  }
  return settings;
}

std::vector<std::string> BackupSession::locales() {
  std::vector<std::string> names;
  for (const auto& row : connection_.query("SELECT DISTINCT unnest(ARRAY[datcollate, datctype]) "
                                           "FROM pg_database WHERE datallowconn"))
    names.push_back(row.at(0));
  std::ranges::sort(names);
  return names;
}

base::Time BackupSession::query_time(std::string_view expression) {
  const auto text = connection_.query_row(
      fmt::format("SELECT (extract(epoch FROM {}) * 1000000)::bigint", expression))[0];
  return base::time_from_number(require_parsed(base::parse_integer<std::uint64_t>(text), text));
}

// On a standby, commit timestamps come from the primary's clock.
base::Time BackupSession::now() {
  return query_time("greatest(clock_timestamp(), pg_last_xact_replay_timestamp())");
}

base::Time BackupSession::server_started() { return query_time("pg_postmaster_start_time()"); }

postgres::ConnectParameters BackupSession::replication_parameters() const {
  return replication_parameters_for(connection_, has_short_sender_timeout_);
}

std::string BackupSession::function(std::string_view verb) const {
  return connection_.major_version() >= 15 ? fmt::format("pg_backup_{}", verb)
                                           : fmt::format("pg_{}_backup", verb);
}

void BackupSession::check_abilities() {
  if (setting("wal_level") == "minimal") {
    base::throw_usage(description() + " has wal_level = minimal, which allows no online backup",
                      "set it to replica and restart, or stop the server and give -D");
  }
  const auto* more = connection_.major_version() >= 15 ? "" : ", boolean";
  const auto start = fmt::format("{}(text, boolean{})", function("start"), more);
  const auto stop = fmt::format("{}(boolean{})", function("stop"), more);
  const auto row = connection_.query_row(
      "SELECT quote_ident(rolname), quote_ident(current_database()), rolsuper OR rolreplication, "
      "has_function_privilege($1, 'EXECUTE') AND has_function_privilege($2, 'EXECUTE') "
      "FROM pg_roles WHERE rolname = current_user",
      4, {start, stop});
  std::string grants;
  if (row[2] != "t") grants += fmt::format(" ALTER ROLE {} REPLICATION;", row[0]);
  if (row[3] != "t")
    grants += fmt::format(" GRANT EXECUTE ON FUNCTION {}, {} TO {};", start, stop, row[0]);
  if (grants.empty()) return;
  base::throw_usage(fmt::format("the role {} may not take a backup of {}", row[0], description()),
                    fmt::format("{}as a superuser in the database {}, run:{}",
                                row[2] == "t" ? "give --stream, or " : "", row[1], grants));
}

const std::string& BackupSession::hold_wal() {
  return slot_.emplace(connection_, cancellation_).name();
}

Lsn BackupSession::start(bool spreads_checkpoint) {
  const auto text = slot().query_across_checkpoint(
      fmt::format("SELECT {}('barge', {}{})", function("start"), !spreads_checkpoint,
                  connection_.major_version() >= 15 ? "" : ", false"))[0];
  connection_.set_timeout(query_timeout);
  return require_parsed(Lsn::parse(text), text);
}

void BackupSession::keep_alive(Lsn received) {
  if (connection_.query_row("SELECT pg_is_in_recovery()")[0] != "t" && is_standby_) {
    base::throw_failure(description() + " was promoted during the backup", "take the backup again");
  }
  slot().advance(received);
}

BackupSlot& BackupSession::slot() {
  if (!slot_) throw std::logic_error("a backup must hold its WAL first");
  return *slot_;
}

Lsn BackupSession::replay_position() {
  const auto text = connection_.query_row("SELECT pg_last_wal_replay_lsn()")[0];
  return require_parsed(Lsn::parse(text), text);
}

// The replay position leaves out the record that is being replayed, although that record may have
// changed files already.
Lsn BackupSession::finish_record_in_replay() {
  const auto first = replay_position();
  const auto begun = std::chrono::steady_clock::now();
  for (auto now = begun; now < begun + query_timeout; now = std::chrono::steady_clock::now()) {
    // The result is null if the role may not see the startup process's wait event, such as the wait
    // for recovery_min_apply_delay.
    const auto is_idle = connection_.query_row(
        "SELECT CASE WHEN pg_last_wal_receive_lsn() = pg_last_wal_replay_lsn() THEN true ELSE "
        "(SELECT bool_or(coalesce(wait_event_type, '') IN ('Activity', 'Timeout', 'IPC', 'Lock', "
        "'BufferPin')) FROM pg_stat_activity WHERE backend_type = 'startup') END")[0];
    const auto position = replay_position();
    if (position > first || is_idle == "t" || (is_idle.empty() && now > begun + 3s))
      return position;
    if (slot_) keep_alive({});
    cancellation_.sleep_until(now + 20ms);
  }
  base::throw_failure(fmt::format("{} has been replaying the record at {} for five minutes",
                                  description(), first.text()),
                      "take the backup again once the standby's recovery advances");
}

BackupSession::Stop BackupSession::stop() {
  // A standby reports its minimum recovery point as the end of the backup. Replay changes some
  // files without advancing that point, for example when it removes the files of a prepared
  // transaction or of a database.
  const auto replayed = is_standby_ ? finish_record_in_replay() : Lsn{};
  auto row =
      connection_.query_row(fmt::format("SELECT lsn, labelfile FROM {}({}false)", function("stop"),
                                        connection_.major_version() >= 15 ? "" : "false, "),
                            2);
  return {std::max(replayed, require_parsed(Lsn::parse(row[0]), row[0])), std::move(row[1])};
}

}  // namespace barge::backup

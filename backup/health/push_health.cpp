#include "backup/health/push_health.h"

#include <fmt/core.h>

#include "base/text.h"

namespace barge::backup {
namespace {

using namespace std::chrono_literals;

// A segment that an idle server has only just finished gets this long to be archived.
constexpr std::chrono::milliseconds longest_wait = 10s;

// The server counts no failure for a command that hangs, is empty, is not found or is killed.
struct Archiver {
  bool runs_barge = false;
  // Empty unless the last attempt has failed.
  std::string failed_file;
  std::string archived_file;
  // The time since it archived that file, or else since the server began to count.
  std::chrono::milliseconds quiet_time{};
  Lsn wal_end;
  bool is_standby = false;
  bool archives_as_standby = false;

  // While archive_mode is off, only reset_val shows the command.
  static Archiver read(postgres::Connection& server) {
    const auto row = server.query_row(
        "SELECT (SELECT reset_val LIKE '%barge%wal push%' FROM pg_settings WHERE name = "
        "'archive_command'), CASE WHEN last_failed_time > coalesce(last_archived_time, "
        "'-infinity') THEN last_failed_wal END, last_archived_wal, (extract(epoch FROM now() - "
        "coalesce(last_archived_time, stats_reset, pg_postmaster_start_time())) * 1000)::bigint, "
        "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE "
        "pg_current_wal_flush_lsn() END, pg_is_in_recovery(), current_setting('archive_mode') "
        "FROM pg_stat_archiver",
        7);
    return {row[0] == "t",
            row[1],
            row[2],
            std::chrono::milliseconds(base::parse_integer<std::int64_t>(row[3]).value_or(0)),
            Lsn::parse(row[4]).value_or(Lsn{}),
            row[5] == "t",
            row[6] == "always"};
  }
};

bool archives_within(std::chrono::milliseconds time, postgres::Connection& server,
                     const Archiver& before, const base::Cancellation& cancellation) {
  using Clock = std::chrono::steady_clock;
  for (const auto deadline = Clock::now() + time; Clock::now() < deadline;) {
    cancellation.sleep_until(Clock::now() + 200ms);
    if (Archiver::read(server).archived_file != before.archived_file) return true;
  }
  return false;
}

std::vector<Finding> critical(std::string text) { return {{Severity::critical, std::move(text)}}; }

}  // namespace

std::vector<Finding> judge_pushes(postgres::Connection& server,
                                  const repository::Repository& repository, const Status& status,
                                  const HealthLimits& limits,
                                  const base::Cancellation& cancellation) {
  const auto archiver = Archiver::read(server);
  if (!limits.wal_age || (status.wal_segments == 0 && !archiver.runs_barge)) return {};
  // A former primary keeps the statistics of its last failure.
  if (archiver.is_standby && !archiver.archives_as_standby) return {};
  if (!archiver.failed_file.empty())
    return critical("the server's archive_command fails for " + archiver.failed_file);
  if (status.is_second() || (archiver.is_standby && !archiver.runs_barge)) return {};

  const postgres::SegmentSize size(status.subject.wal_segment_bytes);
  auto stored_end = status.present_end;
  // The segment may have arrived since `status` was read.
  if (const auto archived = size.parse_name(archiver.archived_file);
      archived && size.end_of(*archived) > stored_end) {
    if (walstream::WalArchive::of(repository).value().copies(*archived).empty())
      return critical(fmt::format("the server's archive_command has not put {} in this repository",
                                  archiver.archived_file));
    stored_end = size.end_of(*archived);
  }
  const auto finished = size.start_of(archiver.wal_end);
  if (finished <= stored_end) return {};
  if (const auto lag = finished - stored_end; lag > limits.slot_lag_bytes)
    return critical(fmt::format("the archived WAL is {} MiB behind", lag / base::mebibyte));
  if (archiver.quiet_time <= *limits.wal_age ||
      archives_within(std::min(*limits.wal_age, longest_wait), server, archiver, cancellation))
    return {};
  return critical(
      fmt::format("the repository lacks finished WAL, and the server has archived nothing for {}; "
                  "see its log, archive_mode and archive_command",
                  format_age(archiver.quiet_time)));
}

}  // namespace barge::backup

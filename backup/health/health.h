#pragma once

// The health checks of `barge check`, which decide whether an operator must be alerted.

#include "backup/health/status.h"
#include "postgres/client/replication.h"

namespace barge::backup {

// Monitoring plug-ins exit with these numbers.
enum class Severity : std::uint8_t { fine = 0, warning = 1, critical = 2 };

struct Finding {
  Severity severity = Severity::fine;
  std::string text;
};

// An age limit without a value is not checked.
struct HealthLimits {
  std::optional<std::chrono::milliseconds> backup_age = std::chrono::hours(26);
  std::optional<std::chrono::milliseconds> wal_age = std::chrono::minutes(5);
  std::optional<std::chrono::milliseconds> verify_age = std::chrono::days(8);
  std::uint64_t slot_lag_bytes = 1024 * base::mebibyte;
  bool requires_synchronous = false;
  // If true, the server is asked whether commits wait for the receiver. Otherwise the receiver's
  // own record decides.
  bool asks_server = false;
};

// The result also includes the findings that are fine.
std::vector<Finding> judge_repository(const Status& status, const HealthLimits& limits,
                                      base::Time now);
// Checks that the server is the cluster that the repository follows, unless `status` is null. Then
// checks the receiver's replication slot, if `slot` is given. Without a slot, checks that
// archive_command works. An unreachable server is reported as a finding.
std::vector<Finding> judge_server(const postgres::ConnectParameters& server,
                                  const repository::Repository* repository, const Status* status,
                                  const std::optional<postgres::SlotName>& slot,
                                  const HealthLimits& limits,
                                  const base::Cancellation& cancellation);

// Uses the largest unit of which the age has at least two: "45 s", "26 h", "3 days".
std::string format_age(std::chrono::microseconds age);

}  // namespace barge::backup

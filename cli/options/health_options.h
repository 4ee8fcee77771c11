#pragma once

#include "backup/health/health.h"
#include "cli/options/command_line.h"

namespace barge::cli {

// The options that say when a repository is at fault.
class HealthOptions {
 public:
  void declare(Options& options) {
    options.limit("--max-backup-age", given_.backup_age,
                  "Maximum age of the newest backup, or off (default: 26h)");
    options.limit("--max-wal-age", given_.wal_age,
                  "Maximum time since the receiver was caught up, or off (default: 5m)");
    options.limit("--max-verify-age", given_.verify_age,
                  "Maximum time since the last verification, or off (default: 8d)");
    options.flag("--require-synchronous", given_.requires_synchronous,
                 "Report CRITICAL unless commits wait for the receiver");
  }

  // A second repository is only as new as its last sync, so by default it may be a day further
  // behind.
  backup::HealthLimits limits(bool is_second) const {
    using std::chrono::hours;
    const backup::HealthLimits usual;
    auto result = given_;
    if (result.backup_age == not_given)
      result.backup_age = is_second ? hours(50) : usual.backup_age;
    if (result.wal_age == not_given) result.wal_age = is_second ? hours(26) : usual.wal_age;
    return result;
  }

 private:
  static constexpr auto not_given = std::chrono::milliseconds::min();

  backup::HealthLimits given_{.backup_age = not_given, .wal_age = not_given};
};

}  // namespace barge::cli

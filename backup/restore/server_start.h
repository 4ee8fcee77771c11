#pragma once

#include "archive/tree/transfer.h"
#include "backup/restore/restore_destination.h"
#include "backup/restore/server_user.h"

namespace barge::backup {

// Throws `usage` if the options ask for a start, and this host lacks the server's programs.
void check_can_start(const RestoreOptions& options, int major_version,
                     const base::Cancellation& cancellation);

// Returns the rest of a sentence that starts with "the server".
const char* describe_started(const RestoreOptions& options);

// Starts the server of a restored cluster with pg_ctl.
class ServerStart {
 public:
  // Call this before a mount covers `directory`. `outside_configuration` may be empty. The
  // references must outlive this object.
  ServerStart(std::filesystem::path directory, const std::string& outside_configuration,
              int major_version, const RestoreOptions& options, const engine::Context& context);

  const ServerUser& user() const { return user_; }
  // The shell command with which a user would start the server.
  std::string command() const;
  std::filesystem::path log_file() const { return directory_ / "log" / "postgresql.log"; }
  // Waits until the server has reached the recovery target. If the server fails, throws with the
  // server's own error message and with `advice`. `settings` are further options of `postgres`.
  void run(const std::string& advice, const std::string& settings = "") const;

 private:
  bool has_reached_target() const;

  std::filesystem::path directory_;
  // This gets past a mount, which this process must not use.
  base::Descriptor real_directory_;
  const RestoreOptions& options_;
  const engine::Context& context_;
  ServerUser user_;
  std::string pg_ctl_;
  std::string server_options_;
};

// Call this after the restore is complete. Sets `result.start_command`. If the options ask for a
// start, also starts the server and waits until it has reached the recovery target. If the server
// fails, throws with the server's own error message.
void prepare_or_start_server(RestoreResult& result, const RestoreDestination& destination,
                             int major_version, const engine::Context& context);

}  // namespace barge::backup

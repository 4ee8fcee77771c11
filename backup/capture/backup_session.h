#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backup/capture/backup_slot.h"
#include "backup/capture/named_files.h"
#include "base/time.h"
#include "postgres/client/connection.h"
#include "postgres/wal/lsn.h"

namespace barge::backup {

// Adds what every connection of a backup needs.
postgres::ConnectParameters with_backup_parameters(postgres::ConnectParameters parameters);
// Returns the parameters for a replication connection to the server of `other`.
postgres::ConnectParameters replication_parameters_for(const postgres::Connection& other,
                                                       bool has_short_sender_timeout);

// The SQL session that starts and stops an online backup. The cluster's files may be read between
// `start` and `stop`. When the session ends, for any reason, the server forgets the backup and
// drops its slot. Use it from one thread at a time.
class BackupSession {
 public:
  struct Stop {
    // The files read so far contain no change from a WAL record after this LSN.
    postgres::Lsn lsn;
    // The text of backup_label.
    std::string label;
  };

  // Changes nothing on the server. Throws `usage` if the connection goes to a connection pooler.
  BackupSession(postgres::ConnectParameters parameters, const base::Cancellation& cancellation);

  const std::string& description() const { return connection_.description(); }
  bool is_standby() const { return is_standby_; }
  // Whether the server is a standby that is connected to its upstream server.
  bool is_receiving();
  // Returns the process ID of a standby's WAL receiver, if the standby has replayed all that it has
  // received. Otherwise returns an empty string.
  std::string caught_up_receiver();
  // Returns an empty string if the setting does not exist or the role may not read it.
  std::string setting(const std::string& name);
  // Returns the TLS and Kerberos settings that the role may read.
  std::vector<ServerSetting> security_settings();
  // Returns the databases' collation and ctype locales, sorted, for ClusterRecord::locales.
  std::vector<std::string> locales();
  // Returns the server's current time, which is no earlier than any commit so far.
  base::Time now();
  base::Time server_started();
  postgres::Connection& connection() { return connection_; }
  // Returns the parameters for a second connection to this same server.
  postgres::ConnectParameters replication_parameters() const;

  // Throws `usage`, with the commands to run, if the server or the role cannot take a backup.
  void check_abilities();
  // Creates a temporary slot that retains WAL from the last checkpoint on, and returns its name.
  const std::string& hold_wal();
  // Waits for a checkpoint, and returns the LSN at which recovery will start.
  postgres::Lsn start(bool spreads_checkpoint);
  // Lets the server remove the WAL before `received`. Throws if the backup can no longer succeed.
  void keep_alive(postgres::Lsn received);
  Stop stop();
  // Returns a standby's replay position, once that includes every record that has changed a file so
  // far.
  postgres::Lsn finish_record_in_replay();

 private:
  std::string function(std::string_view verb) const;
  BackupSlot& slot();
  base::Time query_time(std::string_view expression);
  postgres::Lsn replay_position();

  const base::Cancellation& cancellation_;
  postgres::Connection connection_;
  bool is_standby_ = false;
  bool has_short_sender_timeout_ = false;
  std::optional<BackupSlot> slot_;
};

}  // namespace barge::backup

#pragma once

#include <filesystem>

#include "backup/restore/server_user.h"
#include "base/child_process.h"
#include "base/file.h"

namespace barge::backup {

// A small process of the server's user, whose working directory is the real data directory. Through
// it the server reaches pg_wal beneath the mount. If barge dies, it stops the server.
class ServerGuard {
 public:
  // Call this before the mount covers `directory`.
  ServerGuard(const std::filesystem::path& directory, const ServerUser& user);

  // A path to the real pg_wal that works for the server's user and for root.
  const std::string& wal_path() const { return wal_path_; }

 private:
  // The process is killed before it sees this end.
  base::Descriptor lifeline_;
  std::optional<base::ChildProcess> process_;
  std::string wal_path_;
};

// Ends what is left of a server whose mount has died, and removes its postmaster.pid.
void clear_former_server(int data_directory);

// Signals the server of an open data directory, if it has one, and waits until all of that server's
// processes have exited. A server that outlasts `patience` gets SIGQUIT. Throws if even that does
// not end it.
void stop_server(int data_directory, int signal, std::chrono::seconds patience);

}  // namespace barge::backup

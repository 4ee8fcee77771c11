#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/program_run.h"

namespace barge::backup {

// The user that a server runs as, which is the owner of its data directory. Only root can run
// programs as another user.
class ServerUser {
 public:
  ServerUser(const std::filesystem::path& data_directory, const base::Cancellation& cancellation);

  uid_t id() const { return id_; }
  // The name is empty if this host has no such user.
  const std::string& name() const { return name_; }

  // Returns a command line that runs a program as this user, in the root directory and with this
  // process's environment.
  std::vector<std::string> command(const std::vector<std::string>& arguments) const;
  // Runs that command line.
  base::ProgramRun run(const std::vector<std::string>& arguments,
                       std::chrono::seconds timeout = std::chrono::years(1)) const;
  bool can_read(const std::filesystem::path& path) const { return passes_test("-r", path); }
  bool can_write(const std::filesystem::path& path) const { return passes_test("-w", path); }
  // Returns a command line that runs `arguments` as this user, to be typed on this host.
  std::string shell_command(const std::vector<std::string>& arguments) const;

 private:
  bool passes_test(const char* flag, const std::filesystem::path& path) const;

  const base::Cancellation& cancellation_;
  uid_t id_ = 0;
  gid_t group_ = 0;
  std::string name_;
  std::string home_;
};

}  // namespace barge::backup

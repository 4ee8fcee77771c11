#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/cancellation.h"

namespace barge::backup {

// The PostgreSQL programs of one major version. They run as the current user. If that user is root,
// they run as `postgres`, or else as `nobody`.
class ServerPrograms {
 public:
  // If `directory` is empty, searches the usual package locations and PATH. Throws `usage`.
  ServerPrograms(const std::string& directory, int major_version,
                 const base::Cancellation& cancellation);

  int major_version() const { return major_version_; }
  // Returns a command line that runs `program` in `directory`, without the caller's PG* environment
  // variables. The program gets no signals from the terminal, and gets SIGQUIT when the thread that
  // started it ends.
  std::vector<std::string> command(const std::string& program,
                                   const std::filesystem::path& directory,
                                   const std::vector<std::string>& arguments) const;
  // Makes the user that runs the programs the owner of `tree` and of everything in it.
  void chown_to_server_user(const std::filesystem::path& tree) const;

 private:
  std::filesystem::path directory_;
  int major_version_;
  // Has no value if the programs run as the current user.
  std::optional<std::pair<uid_t, gid_t>> user_;
};

}  // namespace barge::backup

#include "backup/scratch/socket_directory.h"

#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"

namespace barge::backup {
namespace {

// The server and libpq both take a list of directories.
bool can_hold_socket(const std::filesystem::path& directory) {
  const std::string trial = directory / "socket-of-the-longest-name";
  return trial.size() < sizeof(sockaddr_un::sun_path) && trial.find_first_of(",\"") == trial.npos &&
         ::mknod(trial.c_str(), S_IFSOCK | 0600, 0) == 0 && ::unlink(trial.c_str()) == 0;
}

}  // namespace

SocketDirectory::SocketDirectory(const ScratchDirectory& scratch)
    : path_((can_hold_socket(scratch.path()) ? scratch : elsewhere_.emplace("/tmp")).path() /
            "socket") {
  if (::mkdir(path_.c_str(), 0700) != 0) base::throw_file_error("create", path_.native());
}

}  // namespace barge::backup

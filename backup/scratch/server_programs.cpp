#include "backup/scratch/server_programs.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <array>

#include "base/environment.h"
#include "base/error.h"
#include "base/file.h"
#include "postgres/client/programs.h"

namespace barge::backup {
namespace {

namespace fs = std::filesystem;

// These options override any per-database settings and triggers that could get in the way.
constexpr const char* session_options =
    "PGOPTIONS=-c default_transaction_read_only=off -c statement_timeout=0 -c role=none "
    "-c session_replication_role=replica -c session_preload_libraries=";

std::optional<std::pair<uid_t, gid_t>> find_user() {
  if (::geteuid() != 0) return std::nullopt;
  for (const auto* name : {"postgres", "nobody"}) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 16 * base::kibibyte> space{};
    ::getpwnam_r(name, &entry, space.data(), space.size(), &found);
    if (found != nullptr) return std::pair(entry.pw_uid, entry.pw_gid);
  }
  base::throw_usage("PostgreSQL does not run as root, and there is no user postgres",
                    "run barge as another user");
}

}  // namespace

ServerPrograms::ServerPrograms(const std::string& directory, int major_version,
                               const base::Cancellation& cancellation)
    : directory_(postgres::require_programs(directory, major_version, cancellation)),
      major_version_(major_version),
      user_(find_user()) {}

std::vector<std::string> ServerPrograms::command(const std::string& program,
                                                 const fs::path& directory,
                                                 const std::vector<std::string>& arguments) const {
  std::vector<std::string> words{"setsid", "setpriv", "--pdeathsig=QUIT"};
  if (user_) {
    words.insert(words.end(), {fmt::format("--reuid={}", user_->first),
                               fmt::format("--regid={}", user_->second), "--clear-groups"});
  }
  words.insert(words.end(),
               {"env", "--ignore-environment", "--default-signal", "--chdir=" + directory.native(),
                "PATH=/usr/bin:/bin", "PGAPPNAME=barge", session_options});
  if (const auto libraries = base::environment_variable("LD_LIBRARY_PATH"); !libraries.empty())
    words.push_back("LD_LIBRARY_PATH=" + libraries);
  // The program is run through nice, because env would treat a path that contains "=" as a
  // variable.
  words.insert(words.end(), {"nice", "--adjustment=0", directory_ / program});
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

void ServerPrograms::chown_to_server_user(const fs::path& tree) const {
  if (!user_) return;
  const auto give = [&](const fs::path& path) {
    if (::lchown(path.c_str(), user_->first, user_->second) != 0)
      base::throw_file_error("change the owner of", path.native());
  };
  for (const auto& item : fs::recursive_directory_iterator(tree)) give(item.path());
  give(tree);
}

}  // namespace barge::backup

#include "postgres/files/data_directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <map>

#include <fstream>
#include "base/error.h"
#include "base/file.h"
#include "base/small_file.h"
#include "base/text.h"

namespace barge::postgres {
namespace {

using base::identity_at;

// Returns nothing where the processes of other users are hidden.
std::optional<bool> is_server(pid_t pid) try {
  const auto program = base::read_small_file(fmt::format("/proc/{}/comm", pid));
  if (!program) return std::nullopt;
  return program == "postgres\n" || program == "postmaster\n";
} catch (const base::Error& error) {
  if (base::is_machine_fault(error.code())) throw;
  return std::nullopt;
}

// A server in a container has a different PID on this host, but its working directory is still its
// data directory.
std::map<base::FileIdentity, pid_t> find_servers_by_directory() {
  std::error_code error;
  const std::filesystem::directory_iterator processes("/proc", error);
  base::throw_if_machine_fault("open", "/proc", error.value());
  std::map<base::FileIdentity, pid_t> servers;
  for (const auto& process : processes) {
    const auto pid = base::parse_integer<pid_t>(process.path().filename().native());
    if (!pid || is_server(*pid) != true) continue;
    if (const auto directory = identity_at(AT_FDCWD, process.path() / "cwd"))
      servers.emplace(*directory, *pid);
  }
  return servers;
}

}  // namespace

bool is_data_directory(int directory) {
  return identity_at(directory, "PG_VERSION") && identity_at(directory, "global");
}

std::optional<pid_t> find_running_server(int data_directory) {
  const auto lock_file = base::try_open_at(data_directory, "postmaster.pid", O_RDONLY | O_NONBLOCK);
  if (!lock_file) base::throw_if_machine_fault("open", "postmaster.pid");
  const auto identity = identity_at(data_directory, ".");
  if (!lock_file || !identity) return std::nullopt;
  base::Buffer buffer;
  const auto space = buffer.extend(8 * base::kibibyte);
  const auto length = base::read_at(lock_file.get(), space, 0, "postmaster.pid");
  // The first line is the PID, negative in single-user mode. The second is the data directory.
  const auto lines = base::split(base::as_text(space.first(length)), '\n');
  if (lines.size() >= 2) {
    const auto pid = base::parse_integer<pid_t>(lines[0].substr(lines[0].starts_with('-') ? 1 : 0));
    if (pid && *pid > 0 && (::kill(*pid, 0) == 0 || errno == EPERM) &&
        identity_at(AT_FDCWD, std::string(lines[1])) == identity && is_server(*pid) != false) {
      return pid;
    }
  }
  const auto servers = find_servers_by_directory();
  return servers.contains(*identity) ? std::optional(servers.at(*identity)) : std::nullopt;
}

std::optional<pid_t> find_postmaster(int data_directory) {
  const auto content = base::read_if_there(data_directory, "postmaster.pid", {0, 32});
  const auto text = base::as_text(content.bytes());
  const auto pid = base::parse_integer<pid_t>(text.substr(0, text.find('\n')));
  if (!pid || *pid <= 0 || is_server(*pid) != true) return std::nullopt;
  // A process that has exited has no command line, even if its parent has not noticed yet.
  std::ifstream command_line(fmt::format("/proc/{}/cmdline", *pid));
  return command_line.get() != EOF ? pid : std::nullopt;
}

std::vector<std::string> find_running_data_directories() {
  std::vector<std::string> paths;
  for (const auto& [directory, pid] : find_servers_by_directory())
    paths.push_back(fmt::format("/proc/{}/cwd", pid));
  return paths;
}

bool holds_cluster_data(std::string_view name) {
  return name == "base" || name == "global" || name == "pg_tblspc" || name == "pg_xact" ||
         name == "pg_multixact";
}

bool is_link_to_cluster_data(int directory, const std::string& name) {
  if (name == "pg_wal" || holds_cluster_data(name)) return is_data_directory(directory);
  const auto is_named = [&](const char* path) {
    return identity_at(directory, path) == identity_at(directory, ".");
  };
  return base::parse_integer<unsigned>(name) && identity_at(directory, "../PG_VERSION") &&
         (is_named("../pg_tblspc") || is_named("../base"));
}

}  // namespace barge::postgres

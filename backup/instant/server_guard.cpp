#include "backup/instant/server_guard.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/shm.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <sstream>
#include <thread>

#include <fstream>
#include "base/error.h"
#include "base/small_file.h"
#include "base/text.h"
#include "postgres/files/data_directory.h"

namespace barge::backup {
namespace {

using namespace std::chrono_literals;

// A service manager sends SIGTERM to every process, and the server needs pg_wal while it stops.
constexpr const char* guard_script = R"(trap '' HUP INT TERM; cd "$0" || exit; echo $$; read -r _
read -r pid <postmaster.pid && grep -qx postgres "/proc/$pid/comm" && kill -QUIT "$pid")";

std::string read_lock_file(int data_directory) {
  const auto content =
      base::read_if_there(data_directory, "postmaster.pid", {0, 8 * base::kibibyte});
  return std::string(base::as_text(content.bytes()));
}

// Each process of a server has the shared memory that the seventh line of postmaster.pid names.
bool has_processes(const std::string& lock_file) {
  const auto lines = base::split(lock_file, '\n');
  if (lines.size() < 7) return false;
  std::istringstream fields{std::string(lines[6])};
  std::uint64_t key = 0;
  int id = 0;
  shmid_ds memory{};
  return fields >> key >> id && ::shmctl(id, IPC_STAT, &memory) == 0 && memory.shm_nattch > 0 &&
         memory.shm_perm.__key == static_cast<key_t>(key) &&
         memory.shm_cpid == base::parse_integer<pid_t>(lines[0]);
}

}  // namespace

ServerGuard::ServerGuard(const std::filesystem::path& directory, const ServerUser& user) {
  auto [ours, theirs] = base::socket_pair();
  process_.emplace(user.command({"setsid", "/bin/sh", "-c", guard_script, directory}), theirs.get(),
                   theirs.get(), base::open_file("/dev/null", O_WRONLY).get());
  theirs = base::Descriptor();
  lifeline_ = std::move(ours);
  std::array<char, 32> line{};
  const auto length = TEMP_FAILURE_RETRY(::read(lifeline_.get(), line.data(), line.size()));
  if (length <= 1) {
    base::throw_failure("the server's user cannot enter " + base::quote(directory.native()),
                        "check the permissions of the directories above it");
  }
  wal_path_ = fmt::format("/proc/{}/cwd/pg_wal",
                          std::string_view(line.data(), static_cast<std::size_t>(length - 1)));
}

void clear_former_server(int data_directory) {
  // After a reboot, the PID alone may be that of another cluster's server.
  const auto lock_file = read_lock_file(data_directory);
  if (has_processes(lock_file)) stop_server(data_directory, SIGQUIT, 10s);
  // A new server would refuse the socket for as long as the PID exists, even as a zombie.
  const auto name = fmt::format("/proc/{}/comm", lock_file.substr(0, lock_file.find('\n')));
  const auto is_there = [&] {
    std::string program;
    return std::ifstream(name) >> program && program == "postgres";
  };
  for (int waits = 0; waits < 500 && is_there(); ++waits) std::this_thread::sleep_for(10ms);
  if (::unlinkat(data_directory, "postmaster.pid", 0) != 0 && errno != ENOENT)
    base::throw_file_error("remove", "postmaster.pid");
}

void stop_server(int data_directory, int signal, std::chrono::seconds patience) {
  const auto lock_file = read_lock_file(data_directory);
  for (const auto& [number, timeout] : {std::pair(signal, patience), {SIGQUIT, 60s}}) {
    if (const auto pid = postgres::find_postmaster(data_directory)) ::kill(*pid, number);
    for (const auto end = std::chrono::steady_clock::now() + timeout;
         std::chrono::steady_clock::now() < end; std::this_thread::sleep_for(10ms))
      if (!postgres::find_postmaster(data_directory) && !has_processes(lock_file)) return;
  }
  base::throw_failure("the processes of the directory's server do not stop",
                      "end them, and repeat the command");
}

}  // namespace barge::backup

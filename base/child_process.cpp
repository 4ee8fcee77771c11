#include "base/child_process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/error.h"

namespace barge::base {

ChildProcess::ChildProcess(const std::vector<std::string>& arguments, int input, int output,
                           int errors, ProcessGroup group)
    : group_(group) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (const auto& argument : arguments) pointers.push_back(const_cast<char*>(argument.c_str()));
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  // barge ignores these signals, and the child would otherwise inherit that setting.
  sigset_t restored{};
  ::sigemptyset(&restored);
  ::sigaddset(&restored, SIGPIPE);
  ::sigaddset(&restored, SIGXFSZ);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigdefault(&attributes, &restored);
  ::posix_spawnattr_setflags(&attributes, group == ProcessGroup::own
                                              ? POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP
                                              : POSIX_SPAWN_SETSIGDEF);

  const int code =
      ::posix_spawnp(&pid_, pointers[0], &actions, &attributes, pointers.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw_file_error("run", arguments[0], code);
}

ChildProcess::~ChildProcess() {
  if (status_) return;
  ::kill(group_ == ProcessGroup::own ? -pid_ : pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void ChildProcess::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

std::optional<int> ChildProcess::wait(std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!status_) {
    int status = 0;
    if (const auto ended = ::waitpid(pid_, &status, WNOHANG); ended < 0) {
      status_ = 255;  // The real status is unknown, so report a failure.
    } else if (ended > 0) {
      status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    } else if (std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    } else {
      break;
    }
  }
  return status_;
}

}  // namespace barge::base

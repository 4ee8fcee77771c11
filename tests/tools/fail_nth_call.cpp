// usage: fail-nth-call N REPORT PROGRAM [ARGUMENT...]
//
// Runs PROGRAM, and fails the Nth system call that it makes, counted over all its threads. strace
// counts for each thread and kind of call, so there one thread's calls hide another's. REPORT gets
// the call's name and what its first argument stands for, and is not made if there were fewer.
// It exits as a shell would report PROGRAM's end.

#include <fmt/os.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <string>
#include <thread>

namespace {

// Linux fails these only for a program's own mistakes.
constexpr std::array infallible{SYS_clock_gettime,
                                SYS_clock_nanosleep,
                                SYS_exit,
                                SYS_exit_group,
                                SYS_futex,
                                SYS_getegid,
                                SYS_geteuid,
                                SYS_getgid,
                                SYS_getpid,
                                SYS_gettid,
                                SYS_getuid,
                                SYS_madvise,
                                SYS_restart_syscall,
                                SYS_rseq,
                                SYS_rt_sigaction,
                                SYS_rt_sigprocmask,
                                SYS_rt_sigreturn,
                                SYS_rt_sigtimedwait,
                                SYS_sched_getaffinity,
                                SYS_sched_yield,
                                SYS_set_robust_list,
                                SYS_tgkill,
                                SYS_umask,
                                SYS_uname,
                                SYS_brk,
                                SYS_prctl,
                                SYS_prlimit64,
                                SYS_getrandom,
                                SYS_timerfd_settime};

int error_for(int call) {
  if (call == SYS_clone || call == SYS_clone3) return EAGAIN;
  return call == SYS_mmap || call == SYS_mprotect || call == SYS_mremap ? ENOMEM : EIO;
}

void check(bool holds, const char* action) {
  if (!holds) throw std::system_error(errno, std::generic_category(), action);
}

// The filter holds for the calling thread and its children, so the caller's own calls wait for
// whoever reads the `listener`.
int run_filtered(char** command, std::promise<int>& listener) {
  auto* const filter = ::seccomp_init(SCMP_ACT_NOTIFY);
  for (const int call : infallible) ::seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
  check(::seccomp_load(filter) == 0, "load the filter");
  listener.set_value(::seccomp_notify_fd(filter));
  // fork would wait for the supervisor while it holds the locks of malloc.
  const auto child = ::_Fork();
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::execvp(command[0], command);
    ::_exit(126);
  }
  int status = 0;
  check(::waitpid(child, &status, 0) == child, "wait");
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

// What its first argument stands for, if that is a descriptor.
std::string file_of(const seccomp_notif& call) {
  std::error_code no_descriptor;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", call.pid, call.data.args[0]),
                                       no_descriptor);
}

bool can_fail(const seccomp_notif& call) {
  return call.data.nr != SYS_write || file_of(call) != "anon_inode:[eventfd]";
}

void report(const seccomp_notif& call, const char* path) {
  fmt::output_file(path).print(
      "{} {}", ::seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, call.data.nr), file_of(call));
}

// libpq takes a failed send for a broken connection, and leaves it to the next read to say so.
void break_if_server(const seccomp_notif& call) {
  if (call.data.nr != SYS_sendto) return;
  std::ifstream status(fmt::format("/proc/{}/status", call.pid));
  std::string word;
  while (status >> word && word != "Tgid:") continue;
  status >> word;
  const auto process = ::syscall(SYS_pidfd_open, std::stoi(word), 0);
  const auto socket = static_cast<int>(::syscall(SYS_pidfd_getfd, process, call.data.args[0], 0));
  sockaddr_un peer{};
  socklen_t size = sizeof peer - 1;
  ::getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size);
  if (std::string_view(std::data(peer.sun_path)).find(".s.PGSQL") != std::string_view::npos)
    ::shutdown(socket, SHUT_RDWR);
  ::close(socket);
}

// The dynamic loader's calls do not count. They end when it unmaps its cache.
void supervise(int listener, long failing, const char* report_path) {
  seccomp_notif* call = nullptr;
  seccomp_notif_resp* answer = nullptr;
  check(::seccomp_notify_alloc(&call, &answer) == 0, "allocate");
  // From Linux 6.6 on, this makes each call's detour stay on one core, which is much faster.
  ::ioctl(listener, SECCOMP_IOW(4, std::uint64_t), 1);
  bool is_loaded = false;
  for (long count = 0;;) {
    *call = {};
    if (::seccomp_notify_receive(listener, call) != 0) continue;
    *answer = {.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    const bool is_ours = ::access(fmt::format("/proc/self/task/{}", call->pid).c_str(), F_OK) == 0;
    if (call->data.nr == SYS_munmap) {
      is_loaded = is_loaded || !is_ours;
    } else if (is_loaded && !is_ours && can_fail(*call) && ++count == failing) {
      *answer = {.id = call->id, .error = -error_for(call->data.nr)};
      report(*call, report_path);
      break_if_server(*call);
    }
    ::seccomp_notify_respond(listener, answer);
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 4) throw std::invalid_argument("it takes N REPORT PROGRAM [ARGUMENT...]");
  std::promise<int> listener;
  std::thread([&] {
    supervise(listener.get_future().get(), std::stol(arguments[1]), arguments[2]);
  }).detach();
  ::_exit(run_filtered(arguments + 3, listener));
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "fail-nth-call: %s\n", error.what());
  return 125;
}

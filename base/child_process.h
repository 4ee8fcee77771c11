#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace barge::base {

// With `own`, the child's descendants are killed with it, but it cannot read from the terminal.
enum class ProcessGroup : bool { shared, own };

// A running child process. The destructor kills the process if it has not exited.
class ChildProcess {
 public:
  // Searches $PATH for `arguments[0]`, without a shell. The descriptors become the child's standard
  // streams. Throws if the program cannot be started.
  ChildProcess(const std::vector<std::string>& arguments, int input, int output, int errors,
               ProcessGroup group = ProcessGroup::shared);
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess();

  // Returns the exit status as a shell would report it, or nullopt if the process is still running
  // after `timeout`.
  std::optional<int> wait(std::chrono::milliseconds timeout);

  // Does nothing once `wait` has seen the process exit.
  void signal(int number) const;

 private:
  pid_t pid_ = 0;
  ProcessGroup group_;
  std::optional<int> status_;
};

}  // namespace barge::base

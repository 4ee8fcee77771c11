#pragma once

#include <csignal>
#include <map>
#include "cli/invocation.h"

namespace barge::cli {

// While this object lives, SIGINT, SIGTERM and SIGHUP cancel the invocation, so that the command
// can clean up. A second SIGINT ends the process at once. A command that has nothing to clean up
// needs no handler.
class InterruptHandler {
 public:
  explicit InterruptHandler(Invocation& invocation);
  InterruptHandler(const InterruptHandler&) = delete;
  ~InterruptHandler();
};

// While this object lives, SIGINT and SIGQUIT do nothing to this process. A child still gets them.
class InterruptsLeftToChild {
 public:
  InterruptsLeftToChild();
  InterruptsLeftToChild(const InterruptsLeftToChild&) = delete;
  ~InterruptsLeftToChild();

 private:
  std::map<int, struct sigaction> former_actions_;
};

// If a signal was caught, ends the process with that signal, so that a calling shell stops too.
void die_if_interrupted();

}  // namespace barge::cli

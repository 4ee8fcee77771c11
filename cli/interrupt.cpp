#include "cli/interrupt.h"

#include <atomic>
#include <cerrno>
#include <csignal>

namespace barge::cli {
namespace {

std::atomic<Invocation*> target = nullptr;
std::atomic<int> caught_signal = 0;

void on_signal(int number) {
  const int saved_errno = errno;
  caught_signal = number;
  if (auto* invocation = target.load()) {
    invocation->cancellation.request();
    invocation->store_cancellation.request();
    invocation->reader_cancellation.request_after(transport::cleanup_time);
  }
  errno = saved_errno;
}

}  // namespace

InterruptHandler::InterruptHandler(Invocation& invocation) {
  target = &invocation;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // Keep it ignored, as nohup intends.
    action.sa_handler = on_signal;
    action.sa_flags = static_cast<int>(SA_RESTART | (number == SIGINT ? SA_RESETHAND : 0));
    ::sigaction(number, &action, nullptr);
  }
}

InterruptHandler::~InterruptHandler() { target = nullptr; }

// A child would inherit an ignored signal, but not a handler.
InterruptsLeftToChild::InterruptsLeftToChild() {
  for (const int number : {SIGINT, SIGQUIT}) {
    ::sigaction(number, nullptr, &former_actions_[number]);
    if (former_actions_[number].sa_handler != SIG_IGN) (void)std::signal(number, [](int) {});
  }
}

InterruptsLeftToChild::~InterruptsLeftToChild() {
  for (const auto& [number, action] : former_actions_) ::sigaction(number, &action, nullptr);
}

void die_if_interrupted() {
  if (caught_signal == 0) return;
  (void)std::signal(caught_signal, SIG_DFL);
  (void)std::raise(caught_signal);
}

}  // namespace barge::cli

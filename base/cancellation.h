#pragma once

#include <atomic>
#include <chrono>

#include "base/file.h"

namespace barge::base {

// Asks work on any thread to stop, and wakes the waits that go through it. It cannot be undone.
class Cancellation {
 public:
  Cancellation();

  // Safe in a signal handler.
  void request() noexcept;
  bool requested() const { return requested_; }

  // Becomes readable with the request, for waits of other kinds.
  int descriptor() const { return wake_.get(); }

  // Each of these throws an Error of the kind `cancelled` once a stop is requested.
  void check() const;
  void sleep_until(std::chrono::steady_clock::time_point deadline) const;
  // `events` are poll's. Returns false if `patience` ran out first; a negative one never does.
  bool wait_for_descriptor(
      int file, short events,
      std::chrono::milliseconds patience = std::chrono::milliseconds(-1)) const;

 private:
  std::atomic<bool> requested_ = false;
  Descriptor wake_;
};

}  // namespace barge::base

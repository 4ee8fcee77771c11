#pragma once

#include <chrono>
#include <optional>

#include "base/cancellation.h"

// A low priority alone does little for a busy server. Linux weighs it only against programs of the
// same session or control group, and a server's process that wakes up still finds its core taken.
// So work of low priority also pauses while other programs keep the machine busy.
namespace barge::engine {

using Seconds = std::chrono::duration<double>;

// Decides on the pauses. It does no I/O and reads no clock.
class LoadLimiter {
 public:
  explicit LoadLimiter(unsigned cores) : cores_(cores) {}

  // `share` is the part of all cores that other programs have used of late.
  void observe_others(double share) { others_share_ = (others_share_.value_or(share) + share) / 2; }
  // This process has `used` that much processor time in the time that has `passed` since the last
  // call, which includes the last pause. Returns how long it should pause.
  Seconds admit(Seconds used, Seconds passed);

 private:
  // Short work is not worth slowing down.
  static constexpr Seconds most_credit{0.25};

  unsigned cores_;
  std::optional<double> others_share_;
  Seconds credit_ = most_credit;
  Seconds last_pause_{};
};

// Applies one LoadLimiter to the whole process. Thread-safe.
void pause_if_machine_is_busy(const base::Cancellation& cancellation);
// Turns those pauses off, or on again.
void set_in_a_hurry(bool is_in_a_hurry);

}  // namespace barge::engine

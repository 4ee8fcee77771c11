#include "base/this_thread.h"

#include <linux/sched.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cstdint>
#include <utility>

namespace barge::base {

void name_this_thread(const char* name) { ::prctl(PR_SET_NAME, name); }

// The priority for the disk follows the nice value. A batch thread that wakes up does not take the
// core from a thread that is running.
void lower_priority_of_this_thread() {
  // Such a thread gets a tenth of the time of an ordinary thread that competes with it.
  constexpr int niceness = 10;
  thread_local bool is_low = false;
  if (std::exchange(is_low, true)) return;
  [[maybe_unused]] const int nice_value = ::nice(niceness);
  const sched_param no_parameters{};
  if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &no_parameters);
}

void shorten_turns_of_this_thread() {
  // The first version of the kernel's sched_attr, which Debian 12's C library lacks.
  struct {
    std::uint32_t size = 48;
    std::uint32_t policy = SCHED_OTHER;
    std::uint64_t flags = SCHED_FLAG_RESET_ON_FORK;
    std::int32_t nice_value = ::nice(0);
    std::uint32_t priority = 0;
    std::uint64_t turn_nanoseconds = 100'000;
    std::uint64_t deadline = 0;
    std::uint64_t period = 0;
  } attributes;
  if (::sched_getscheduler(0) == SCHED_OTHER) ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace barge::base

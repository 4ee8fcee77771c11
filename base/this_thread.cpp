#include "base/this_thread.h"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

namespace barge::base {

void name_this_thread(const char* name) { ::prctl(PR_SET_NAME, name); }

// The priority for the disk follows the nice value. A batch thread that wakes up does not take the
// core from a thread that is running.
void lower_priority_of_this_thread(int niceness) {
  [[maybe_unused]] const int nice_value = ::nice(niceness);
  const sched_param no_parameters{};
  if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &no_parameters);
}

}  // namespace barge::base

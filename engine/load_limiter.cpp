#include "engine/load_limiter.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <mutex>
#include <string>
#include <utility>

namespace barge::engine {
namespace {

using Clock = std::chrono::steady_clock;

// Less than this may be work that barge itself causes, in a server that streams a backup or in
// sshd.
constexpr double busy_share = 0.6;
// On a busy machine, barge takes what is left of the first share, and at least the second.
constexpr double fullest_share = 0.75;
constexpr double least_share = 0.05;
// The kernel counts in hundredths of a second.
constexpr std::chrono::milliseconds observation_time(200);

// Asking for the processor time goes through all threads.
constexpr std::chrono::milliseconds admission_interval(2);

std::atomic<bool> hurries = false;

Seconds in_seconds(timeval time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

// Totals for all cores. They are zero without /proc, and the machine then never seems busy.
struct MachineTimes {
  Seconds all{};
  // This leaves out the user time of all threads that have a low priority.
  Seconds busy{};

  static MachineTimes read() {
    std::string label;
    std::array<double, 7> ticks{};
    std::ifstream file("/proc/stat");
    file >> label;
    for (auto& each : ticks) file >> each;
    const auto [user, nice, system, idle, io_wait, interrupts, soft_interrupts] = ticks;
    const Seconds tick(1.0 / static_cast<double>(::sysconf(_SC_CLK_TCK)));
    const auto busy = user + system + interrupts + soft_interrupts;
    return {(busy + nice + idle + io_wait) * tick, busy * tick};
  }
};

class ProcessLimiter {
 public:
  Seconds admit() {
    const std::lock_guard lock(mutex_);
    const auto now = Clock::now();
    if (now < admitted_at_ + admission_interval) return {};
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    if (now >= observed_at_ + observation_time) {
      auto times = MachineTimes::read();
      times.busy -= in_seconds(usage.ru_stime);
      if (observed_.all > Seconds() && times.all > observed_.all)
        limiter_.observe_others((times.busy - observed_.busy) / (times.all - observed_.all));
      observed_ = times;
      observed_at_ = now;
    }
    const auto used = in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime);
    return limiter_.admit(used - std::exchange(used_, used),
                          now - std::exchange(admitted_at_, now));
  }

 private:
  std::mutex mutex_;
  LoadLimiter limiter_{static_cast<unsigned>(::sysconf(_SC_NPROCESSORS_ONLN))};
  MachineTimes observed_;
  Clock::time_point observed_at_;
  Seconds used_{};
  Clock::time_point admitted_at_ = Clock::now();
};

}  // namespace

// Threads that never pause may use all of the allowance. So the work also runs for its least share
// of the time, whatever the debt.
Seconds LoadLimiter::admit(Seconds used, Seconds passed) {
  const auto worked = std::max(passed - std::exchange(last_pause_, {}), Seconds());
  const auto others_share = others_share_.value_or(0);
  if (others_share < busy_share) {
    credit_ = std::max(credit_, Seconds());
    return {};
  }
  const auto allowed_cores = std::max(least_share, fullest_share - others_share) * cores_;
  credit_ = std::clamp(credit_ + passed * allowed_cores - used, -most_credit * cores_, most_credit);
  const auto longest = std::min(worked / least_share - worked, Seconds(2));
  return last_pause_ = std::clamp(-credit_ / allowed_cores, Seconds(), longest);
}

void pause_if_machine_is_busy(const base::Cancellation& cancellation) {
  static ProcessLimiter limiter;
  if (const auto pause = limiter.admit(); pause > Seconds() && !hurries)
    cancellation.sleep_until(Clock::now() + std::chrono::ceil<Clock::duration>(pause));
}

void set_in_a_hurry(bool is_in_a_hurry) { hurries = is_in_a_hurry; }

}  // namespace barge::engine

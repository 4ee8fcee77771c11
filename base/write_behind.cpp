#include "base/write_behind.h"
#include "base/this_thread.h"

namespace barge::base {

bool WriteBehind::is_due(std::uint64_t more_bytes) {
  unsynced_bytes_ += more_bytes;
  if (unsynced_bytes_ < step_bytes_) return false;
  if (running_.valid() && running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return false;
  }
  wait();
  return true;
}

void WriteBehind::start(std::function<void()> sync) {
  unsynced_bytes_ = 0;
  running_ = std::async(std::launch::async, [sync = std::move(sync)] {
    name_this_thread("barge sync");
    sync();
  });
}

void WriteBehind::wait() {
  if (running_.valid()) running_.get();
}

}  // namespace barge::base

#pragma once

#include <cstdint>
#include <functional>
#include <future>

namespace barge::base {

// Syncs on another thread while writing goes on, so that the disk works beside the processor and
// the last sync has little left to wait for. One thread at a time. Destroying it waits for a
// running sync.
class WriteBehind {
 public:
  explicit WriteBehind(std::uint64_t step_bytes) : step_bytes_(step_bytes) {}

  void set_step(std::uint64_t step_bytes) { step_bytes_ = step_bytes; }
  // Whether enough has been written since the last sync started, and that one is over. Throws what
  // it threw, since the kernel reports a failed write only once.
  bool is_due(std::uint64_t more_bytes);
  void start(std::function<void()> sync);
  // Call this before the last sync. It throws as `is_due` does.
  void wait();

 private:
  std::uint64_t step_bytes_;
  std::uint64_t unsynced_bytes_ = 0;
  std::future<void> running_;
};

}  // namespace barge::base

#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace barge::base {

// The progress of a command. Any thread may update or read the counters.
struct Progress {
  std::atomic<std::uint64_t> entries = 0;
  // Regular files are counted both here and in `entries`.
  std::atomic<std::uint64_t> files = 0;
  // This counts file content, excluding holes.
  std::atomic<std::uint64_t> bytes = 0;
  // This counts the bytes of the archive that have been read or written.
  std::atomic<std::uint64_t> archive_bytes = 0;
  // This is the final value of `archive_bytes`, or zero if that value is not known.
  std::atomic<std::uint64_t> archive_size = 0;
  // This counts the bytes sent between the two ends of a copy, in both directions.
  std::atomic<std::uint64_t> sent_bytes = 0;
};

// Receives warnings and progress from running work, because only cli/ may print. Any thread may
// call the methods. The base class discards all events.
class Events {
 public:
  virtual ~Events() = default;

  // Reports that the work continues, but that its result will fall short of what was requested.
  virtual void warn(const std::string& /*message*/, const std::string& /*hint*/) {}
  // Reports information for a user who is watching. Nothing is wrong.
  virtual void note(const std::string& /*message*/) {}
  // Reports that the work has reached this entry.
  virtual void visit(std::string_view /*path*/) {}
  // Reports one line of a dry run's result: `action` is what would be done to `path`.
  virtual void report_dry_run(std::string_view /*action*/, std::string_view /*path*/) {}
  // Reports that `progress` has increased.
  virtual void advance() {}

  Progress& progress() { return progress_; }

 private:
  Progress progress_;
};

// Forwards only the warnings and the notes.
class WithoutProgress : public Events {
 public:
  explicit WithoutProgress(Events& events) : events_(events) {}
  void warn(const std::string& message, const std::string& hint) override {
    events_.warn(message, hint);
  }
  void note(const std::string& message) override { events_.note(message); }

 private:
  Events& events_;
};

}  // namespace barge::base

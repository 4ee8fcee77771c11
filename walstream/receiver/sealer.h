#pragma once

#include <condition_variable>
#include <thread>
#include <variant>

#include "walstream/receiver/uploader.h"

namespace barge::walstream {

// Runs an Uploader on a low-priority thread, so that no commit waits for the repository. A failed
// upload is retried indefinitely. Thread-safe.
class Sealer {
 public:
  // `on_fatal` is called on the upload thread when retrying cannot help.
  Sealer(SpoolClaim& claim, SpoolDirectory& directory, const SpoolReader& reader,
         UploadContext& context, OpenRepository open_repository, std::function<void()> on_fatal);
  // Abandons the remaining work. The spool keeps that WAL.
  ~Sealer();

  void add(const SpooledSegment& segment);
  // The update replaces any update that is still queued.
  void publish(StatusUpdate update);
  // Queues a check of the repository, unless other work is queued, which includes that check.
  void inspect();
  // Waits until the queue is empty. Throws if the next attempt fails, or if `cancellation` is
  // requested. Returns false if the deadline comes first.
  bool drain(const base::Cancellation& cancellation,
             std::chrono::steady_clock::time_point deadline =
                 std::chrono::steady_clock::time_point::max());
  // Throws the error that stopped the upload thread, if any: a Refusal or a fatal error.
  void check();
  // Throws `unreachable` if the queue is full. The receiver then accepts no more WAL until the
  // queue shrinks.
  void require_room();

 private:
  struct Inspection {};
  using Task = std::variant<SpooledSegment, StatusUpdate, Inspection>;

  struct Outcome {
    std::optional<base::Error> failure;
    // Set if trying again cannot help.
    std::exception_ptr terminal_error;
    bool is_fatal = false;
  };

  void run(const std::stop_token& stop);
  // Call this with the mutex held.
  std::vector<SpooledSegment> list_later_segments() const;
  Outcome attempt(const Task& task, std::span<const SpooledSegment> later);

  base::Cancellation abandon_;
  Uploader uploader_;
  SpoolClaim& claim_;
  SpoolDirectory& directory_;
  OpenRepository open_repository_;
  base::Events& events_;
  std::function<void()> on_fatal_;
  std::optional<WalArchive> archive_;
  // The repository's location, for hints. It is set once the repository has been opened.
  std::string location_;
  std::string last_healed_;
  bool has_met_full_disk_ = false;

  std::mutex mutex_;
  std::condition_variable_any wanted_;
  std::condition_variable attempted_;
  // The first task may be in progress.
  std::deque<Task> tasks_;
  std::uint64_t failure_count_ = 0;
  std::optional<base::Error> failure_;
  std::exception_ptr terminal_error_;
  bool is_awaited_ = false;
  std::jthread thread_;
};

}  // namespace barge::walstream

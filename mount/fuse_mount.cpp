#include "mount/fuse_mount.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fuse.h>
#include <fuse_lowlevel.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "mount/mount_table.h"

namespace barge::mount {
namespace {

// Workers are added as long as all are busy, so that reads that wait for a store hold up nothing
// else.
constexpr std::size_t most_workers = 2000;
// A worker's read of the next request ends on this signal, which is ignored by default.
constexpr int wake_signal = SIGURG;

fuse* new_session(SessionData& data) {
  std::string program = "barge";
  std::array<char*, 2> words{program.data(), nullptr};
  fuse_args arguments{1, words.data(), 0};
  auto* const made = ::fuse_new(&arguments, &overlay_operations(), sizeof(fuse_operations), &data);
  ::fuse_opt_free_args(&arguments);
  if (made == nullptr) base::throw_failure("libfuse cannot start a session");
  return made;
}

}  // namespace

// libfuse gets only the channel. It would otherwise unmount whatever is at that path in the end.
FuseMount::FuseMount(const std::filesystem::path& directory, Overlay& overlay)
    : directory_(directory), data_{overlay}, fuse_(new_session(data_), ::fuse_destroy) {
  struct sigaction action{};
  action.sa_handler = [](int) {};
  ::sigaction(wake_signal, &action, nullptr);
  const auto channel = attach(directory);
  try {
    const int given = ::fcntl(channel.get(), F_DUPFD_CLOEXEC, 3);
    if (given < 0 || ::fuse_mount(fuse_.get(), fmt::format("/dev/fd/{}", given).c_str()) != 0)
      base::throw_file_error("mount on", directory.native());
    add_worker();
  } catch (const std::exception&) {
    stop();
    throw;
  }
}

FuseMount::~FuseMount() { stop(); }

void FuseMount::add_worker() {
  const std::lock_guard lock(mutex_);
  if (is_stopping_ || workers_.size() >= most_workers) return;
  std::list<Worker> added(1);
  added.back().thread = std::thread([this, &worker = added.back()] {
    serve();
    worker.is_done = true;
  });
  ++idle_count_;
  workers_.splice(workers_.end(), added);
}

void FuseMount::serve() {
  auto* const session = ::fuse_get_session(fuse_.get());
  fuse_buf request{};
  while (!is_stopping_) {
    const int size = ::fuse_session_receive_buf(session, &request);
    if (size > 0) {
      try {
        if (--idle_count_ <= 0) add_worker();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // The workers that there are will get to every request.
      }
      ::fuse_session_process_buf(session, &request);
      ++idle_count_;
    } else if (size != -EINTR && size != -EAGAIN) {
      has_ended_ = true;
      break;
    }
  }
  std::free(request.mem);  // NOLINT(cppcoreguidelines-no-malloc)
}

void FuseMount::detach() {
  if (!is_detached_.exchange(true)) mount::detach(directory_);
}

void FuseMount::stop() noexcept {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  for (auto& worker : workers_) {
    while (!worker.is_done) {
      ::pthread_kill(worker.thread.native_handle(), wake_signal);
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    worker.thread.join();
  }
  // Closing the channel fails the requests that wait, so nothing below can block on the mount.
  fuse_.reset();
  try {
    detach();
  } catch (const std::exception&) {
    return;  // The next run clears the dead mount.
  }
}

}  // namespace barge::mount

#pragma once

#include <future>
#include <list>
#include <map>
#include <memory>

#include "engine/io_pool.h"
#include "repository/repository.h"

namespace barge::repository {

// A frame whose bytes have been requested, but may not have arrived yet.
class StoredFrame {
 public:
  // Any thread may call this. Waits for the bytes. Throws `damaged` if the object is missing, or is
  // damaged beyond what its parity can heal.
  base::Buffer content() const;

 private:
  friend class ReadAhead;

  struct Window {
    const Repository& repository;
    transport::ObjectName name;
    base::Extent range;
    std::shared_future<std::optional<base::Buffer>> bytes;
  };

  std::shared_ptr<const Window> window_;
  base::Extent frame_;
};

// Fetches frames in few requests when many objects are each read from front to back. The requests
// for an object grow while the object keeps being read, and shrink when too many objects compete
// for the memory. One thread at a time.
class ReadAhead {
 public:
  static constexpr std::uint64_t largest_window_bytes = base::mebibyte;

  // With `workers`, a fetch starts at once. Without them, it starts when the frame's content is
  // asked for. The repository must outlive the frames and the workers.
  ReadAhead(const Repository& repository, std::uint64_t memory_bytes,
            engine::IoPool* workers = nullptr)
      : repository_(repository), memory_bytes_(memory_bytes), workers_(workers) {}

  StoredFrame fetch(const transport::ObjectName& name, base::Extent frame);
  // The next frames of the object lie in `range`, so exactly that is requested.
  void expect(const transport::ObjectName& name, base::Extent range);
  // No more frames are expected from the object's window, so its memory is given up.
  void release(const transport::ObjectName& name);
  // The total size of all requests so far. A StoredFrame keeps the bytes of its request in memory,
  // even beyond `memory_bytes`.
  std::uint64_t requested_bytes() const { return requested_bytes_; }

 private:
  using Windows = std::list<std::shared_ptr<const StoredFrame::Window>>;

  void open_window(const transport::ObjectName& name, base::Extent range);
  void close_window(Windows::iterator window);

  const Repository& repository_;
  std::uint64_t memory_bytes_;
  engine::IoPool* workers_;
  // Each object has at most one window. The most recently used window is at the front.
  Windows windows_;
  std::map<std::string, Windows::iterator> by_name_;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t requested_bytes_ = 0;
};

// Reads the content of one frame in one request.
base::Buffer read_frame(const Repository& repository, const transport::ObjectName& name,
                        base::Extent frame);

}  // namespace barge::repository

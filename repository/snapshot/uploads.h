#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <optional>

#include "base/events.h"
#include "engine/io_pool.h"
#include "repository/snapshot/object_id.h"

namespace barge::repository {

// Returns the store's free space beyond the reserve, if the store can tell. Throws if that is too
// little for `needed_bytes`.
std::optional<std::uint64_t> require_room(const Repository& repository,
                                          std::optional<std::uint64_t> reserve_bytes,
                                          std::uint64_t needed_bytes);

// Writes the objects that one backup adds to a repository, and keeps the reserve free. The objects
// become durable in the background. One thread at a time. The destructor waits for the
// commits that have been started.
class Uploads {
 public:
  // Throws if there is no room beyond the reserve. The references must outlive this object.
  Uploads(const Repository& repository, std::optional<std::uint64_t> reserve_bytes,
          base::Progress& progress);
  ~Uploads();

  const Repository& repository() const { return repository_; }
  std::uint64_t stored_bytes() const { return stored_bytes_; }
  ObjectId new_id();
  // How large a pack should be, so that the backup does not wait long for its last pack. Any thread
  // may call this.
  std::uint64_t advise_pack_bytes() const;

  // Begins a large object, which another thread writes.
  std::unique_ptr<transport::Upload> begin_pack(transport::ObjectName name);
  // These call ObjectWriter::append. They throw if the frame would use space of the reserve.
  base::Extent append(ObjectWriter& object, const SealedFrame& frame);
  base::Extent append(ObjectWriter& object, Frame frame, Secrecy secrecy,
                      FramePlace place = FramePlace::inner);
  // Returns at once. The object may become durable before earlier objects do.
  void commit(ObjectWriter object);
  // Appends `metadata` as the object's last frames, and returns at once. The object becomes durable
  // only after all earlier objects.
  void put(ObjectWriter object, base::Bytes metadata);
  // Runs `step` once all objects committed so far are durable.
  void then(std::function<void()> step);
  // On return, all committed objects are durable.
  void wait();

 private:
  std::function<void()> prepare_commit(ObjectWriter object);
  // The store's disk does not show these bytes yet.
  std::uint64_t count_unsent_bytes() const;
  void measure_room(std::uint64_t needed_bytes);
  void take_room(std::uint64_t bytes);

  const Repository& repository_;
  std::optional<std::uint64_t> reserve_bytes_;
  base::Progress& progress_;
  bool sends_at_commit_;
  ObjectId next_id_ = ObjectId::random();
  std::uint64_t stored_bytes_ = 0;
  std::atomic<std::uint64_t> committed_bytes_ = 0;
  // The rate of one connection, in the latest commit of a large object.
  std::atomic<std::uint64_t> sent_bytes_per_second_ = 0;
  // How much may be written before the store's free space is measured again.
  std::uint64_t room_bytes_ = 0;
  std::deque<std::shared_future<void>> steps_;
  // No step starts after one has failed.
  std::atomic<bool> has_failed_ = false;
  engine::IoPool pack_writer_{1};
  engine::IoPool senders_;
  engine::IoPool thread_{1};
};

}  // namespace barge::repository

#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/cancellation.h"
#include "base/file.h"
#include "transport/ssh/channel.h"

namespace barge::transport {

// One of the parallel byte streams to the other end, usually one SSH connection.
struct Lane {
  base::Descriptor input;
  base::Descriptor output;
  // These members, if set, keep the connection behind the descriptors alive.
  std::shared_ptr<Channel> channel;
  base::Descriptor held_open;

  // Makes a lane from duplicates of the two descriptors, and switches them to non-blocking mode.
  static Lane over(int input, int output);
  static Lane over(std::shared_ptr<Channel> channel);
};

enum class FrameType : std::uint8_t {
  hello = 0,
  ping = 1,
  request = 2,
  data = 3,
  end = 4,
  credit = 5,
  event = 6,
  result = 7,
  error = 8,
  cancel = 9,
};

inline constexpr std::size_t largest_frame_payload_bytes = base::mebibyte;

struct Frame {
  FrameType type = FrameType::ping;
  std::uint32_t call = 0;
  base::Buffer payload;
};

// A stream of bytes and frames in each direction, striped over one or more lanes. One thread may
// read while another writes. A failed wait throws `unreachable`, or `cancelled` after a
// cancellation.
class Link {
 public:
  // `peer` names the other end in messages.
  Link(std::vector<Lane> lanes, std::string peer, std::chrono::seconds timeout);
  static Link single(Lane lane, std::string peer, std::chrono::seconds timeout);

  const std::string& peer() const { return peer_; }
  std::chrono::seconds timeout() const { return timeout_; }
  // Takes the lanes, which leaves the link unusable. No data is lost, since a link never reads
  // ahead.
  std::vector<Lane> take_lanes() { return std::move(lanes_); }

  void read(base::MutableBytes bytes, const base::Cancellation& cancellation);
  // A write has no timeout, because the reading side detects a stalled link. The reading side also
  // reports a failed write. After a failure, later writes are dropped.
  void write(base::Bytes bytes, const base::Cancellation& cancellation);

  Frame read_frame(const base::Cancellation& cancellation);
  void write_frame(FrameType type, std::uint32_t call, base::Bytes payload,
                   const base::Cancellation& cancellation);

  // Returns how the channel ended, once `read` has reached the end of a lane.
  const std::optional<Channel::Ending>& ending() const { return ending_; }

 private:
  [[noreturn]] void throw_ended(Lane& lane);
  void stop_writing();

  std::vector<Lane> lanes_;
  std::string peer_;
  std::chrono::seconds timeout_;
  std::uint64_t read_bytes_ = 0;
  std::uint64_t written_bytes_ = 0;
  bool is_broken_ = false;
  std::optional<Channel::Ending> ending_;
};

}  // namespace barge::transport

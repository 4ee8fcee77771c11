#include "transport/protocol/link.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/binary.h"
#include "base/text.h"
#include "transport/protocol/message.h"

namespace barge::transport {
namespace {

constexpr std::size_t stripe_bytes = 128 * base::kibibyte;
constexpr std::size_t frame_header_bytes = 9;

base::Descriptor duplicate_without_blocking(int descriptor) {
  base::Descriptor copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!copy || ::fcntl(copy.get(), F_SETFL, O_NONBLOCK) != 0)
    base::throw_system_error("use the connection", errno);
  ::fcntl(copy.get(), F_SETPIPE_SZ, static_cast<int>(base::mebibyte));
  return copy;
}

std::size_t left_in_stripe(std::uint64_t position, std::size_t wanted) {
  return std::min<std::size_t>(wanted, stripe_bytes - position % stripe_bytes);
}

// Avoids SIGPIPE if the descriptor is a socket.
ssize_t write_some(int descriptor, base::Bytes bytes) {
  const auto count = ::send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  return count < 0 && errno == ENOTSOCK ? ::write(descriptor, bytes.data(), bytes.size()) : count;
}

}  // namespace

Lane Lane::over(int input, int output) {
  return {duplicate_without_blocking(input), duplicate_without_blocking(output)};
}

Lane Lane::over(std::shared_ptr<Channel> channel) {
  auto lane = over(channel->socket(), channel->socket());
  lane.channel = std::move(channel);
  return lane;
}

Link::Link(std::vector<Lane> lanes, std::string peer, std::chrono::seconds timeout)
    : lanes_(std::move(lanes)), peer_(std::move(peer)), timeout_(timeout) {}

Link Link::single(Lane lane, std::string peer, std::chrono::seconds timeout) {
  std::vector<Lane> lanes;
  lanes.push_back(std::move(lane));
  return {std::move(lanes), std::move(peer), timeout};
}

void Link::read(base::MutableBytes bytes, const base::Cancellation& cancellation) {
  while (!bytes.empty()) {
    cancellation.check();
    auto& lane = lanes_[read_bytes_ / stripe_bytes % lanes_.size()];
    const auto count =
        ::read(lane.input.get(), bytes.data(), left_in_stripe(read_bytes_, bytes.size()));
    if (count > 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(count));
      read_bytes_ += static_cast<std::uint64_t>(count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
      throw_ended(lane);
    } else if (!cancellation.wait_for_descriptor(lane.input.get(), POLLIN, timeout_)) {
      throw base::Error(base::ErrorKind::unreachable,
                        fmt::format("{} has been silent for {} s", peer_, timeout_.count()),
                        "check the network, or raise --timeout");
    }
  }
}

void Link::throw_ended(Lane& lane) {
  ending_ = lane.channel ? lane.channel->ending() : Channel::Ending();
  auto messages = ending_->messages;
  std::erase(messages, '\r');
  auto lines = base::split(messages, '\n');
  lines.erase(lines.begin(), lines.end() - std::min<std::ptrdiff_t>(std::ssize(lines), 3));
  const bool began = read_bytes_ > 0;
  throw base::Error(base::ErrorKind::unreachable,
                    fmt::format("{} {}{}{}", began ? "lost the connection to" : "cannot connect to",
                                peer_, lines.empty() ? "" : ": ", fmt::join(lines, " ")));
}

// The reading thread will also reach the end of the stream, after any final messages that explain
// the failure.
void Link::stop_writing() {
  is_broken_ = true;
  for (const auto& lane : lanes_) ::shutdown(lane.output.get(), SHUT_WR);
}

void Link::write(base::Bytes bytes, const base::Cancellation& cancellation) try {
  while (!bytes.empty() && !is_broken_) {
    const int output = lanes_[written_bytes_ / stripe_bytes % lanes_.size()].output.get();
    const auto count =
        write_some(output, bytes.first(left_in_stripe(written_bytes_, bytes.size())));
    if (count >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(count));
      written_bytes_ += static_cast<std::uint64_t>(count);
    } else if (errno == EAGAIN || errno == EINTR) {
      cancellation.wait_for_descriptor(output, POLLOUT);
    } else {
      stop_writing();
    }
  }
} catch (const base::Error& error) {
  if (error.kind() == base::ErrorKind::cancelled) throw;
  stop_writing();
}

Frame Link::read_frame(const base::Cancellation& cancellation) {
  std::array<std::byte, frame_header_bytes> header{};
  read(header, cancellation);
  base::FieldReader fields(header);
  const auto length = fields.get<std::uint32_t>();
  Frame frame{static_cast<FrameType>(fields.get<std::uint8_t>()), fields.get<std::uint32_t>()};
  if (length > largest_frame_payload_bytes) {
    throw_malformed(fmt::format("a frame of {} bytes, past the limit of {}", length,
                                largest_frame_payload_bytes));
  }
  read(frame.payload.extend(length), cancellation);
  return frame;
}

void Link::write_frame(FrameType type, std::uint32_t call, base::Bytes payload,
                       const base::Cancellation& cancellation) {
  if (payload.size() > largest_frame_payload_bytes) {
    base::throw_failure(fmt::format("a message of {} bytes is past the limit of {}", payload.size(),
                                    largest_frame_payload_bytes));
  }
  base::Buffer frame(frame_header_bytes + payload.size());
  base::put(frame, static_cast<std::uint32_t>(payload.size()));
  base::put(frame, static_cast<std::uint8_t>(type));
  base::put(frame, call);
  frame.append(payload);
  write(frame.bytes(), cancellation);
}

}  // namespace barge::transport

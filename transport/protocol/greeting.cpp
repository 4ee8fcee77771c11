#include "transport/protocol/greeting.h"

#include <fmt/core.h>

#include <algorithm>

#include "transport/protocol/lanes.h"
#include "transport/protocol/message.h"

namespace barge::transport {
namespace {

constexpr std::string_view magic{"\0barge protocol\n", 16};
constexpr std::size_t most_login_output_bytes = 64 * base::kibibyte;
constexpr std::uint64_t oldest_version = 1;
constexpr std::uint64_t newest_version = 1;

void send_hello(Link& link, Message hello, const base::Cancellation& cancellation) {
  hello.add_number("oldest_version", oldest_version).add_number("newest_version", newest_version);
  link.write(base::as_bytes(magic), cancellation);
  link.write_frame(FrameType::hello, 0, hello.encode().bytes(), cancellation);
}

// Skips anything that the login shell prints before the greeting.
Message receive_hello(Link& link, const base::Cancellation& cancellation) {
  for (std::string seen; !seen.ends_with(magic);) {
    if (seen.size() > most_login_output_bytes) {
      base::throw_failure(fmt::format("{} does not speak barge's protocol: it says {}", link.peer(),
                                      base::quote(seen.substr(0, 60))));
    }
    std::byte byte{};
    link.read({&byte, 1}, cancellation);
    seen += static_cast<char>(byte);
  }
  const auto frame = link.read_frame(cancellation);
  if (frame.type != FrameType::hello) throw_malformed("a frame before its greeting");
  return decode_message(frame.payload.bytes());
}

void check_versions(const Message& hello, const std::string& peer) {
  const auto oldest = hello.number("oldest_version");
  const auto newest = hello.number("newest_version");
  if (std::max(oldest, oldest_version) <= std::min(newest, newest_version)) return;
  base::throw_failure(
      fmt::format("{} speaks versions {} to {} of the protocol, and this barge {} to {}", peer,
                  oldest, newest, oldest_version, newest_version),
      "upgrade the older barge");
}

// Throws `failed` for a permanent failure, and rethrows `error` if a retry may succeed.
[[noreturn]] void explain_ending(const Link& link, const base::Error& error,
                                 const RemoteOptions& options) {
  const auto& ending = link.ending();
  if (!ending || !ending->exit_status) throw error;
  const auto says = [&](std::string_view words) {
    return ending->messages.find(words) != std::string::npos;
  };
  if (ending->exit_status == 127 || says("command not found")) {
    base::throw_failure(
        fmt::format("{} has no command {}", link.peer(), base::quote(options.command)),
        options.hint_without_barge);
  }
  if (!ending->is_refusal()) throw error;
  base::throw_failure(error.what());
}

std::pair<Lane, Message> dial_lane(const Host& host, const RemoteOptions& options,
                                   const Message& hello, const base::Cancellation& cancellation) {
  auto lane =
      Lane::over(open_channel(host, {options.command + " serve"}, options.ssh, cancellation));
  auto link = Link::single(std::move(lane), host.name, options.ssh.timeout);
  try {
    send_hello(link, hello, cancellation);
    auto reply = receive_hello(link, cancellation);
    check_versions(reply, host.name);
    return {std::move(link.take_lanes().front()), std::move(reply)};
  } catch (const base::Error& error) {
    explain_ending(link, error, options);
  }
}

}  // namespace

Link dial(const Host& host, const RemoteOptions& options, const base::Cancellation& cancellation) {
  const auto timeout = static_cast<std::uint64_t>(options.ssh.timeout.count());
  const auto count = options.connections.value_or(1);
  auto further = options;
  further.ssh.needs_own_connection = count > 1;
  auto [first, reply] =
      dial_lane(host, further, Message().add_number("timeout", timeout).add_number("lanes", count),
                cancellation);
  further.ssh.kind = first.channel->kind();
  std::vector<Lane> lanes;
  lanes.push_back(std::move(first));
  // Connect one lane at a time, because sshd drops connections when ten logins are in progress.
  while (lanes.size() < count) {
    const auto hello =
        Message().add("ticket", reply.text("ticket")).add_number("lane", lanes.size());
    lanes.push_back(dial_lane(host, further, hello, cancellation).first);
  }
  return {std::move(lanes), host.name, options.ssh.timeout};
}

std::optional<Link> answer(Lane lane, const base::Cancellation& cancellation) {
  const std::string peer = "the client";
  auto timeout = SshOptions().timeout;
  auto link = Link::single(std::move(lane), peer, timeout);
  const auto hello = receive_hello(link, cancellation);
  const auto count = std::max<std::uint64_t>(hello.number("lanes"), 1);
  if (std::max(count, hello.number("lane")) > most_connections) throw_malformed("too many lanes");
  std::optional<LaneListener> listener;
  if (count > 1) listener.emplace();
  send_hello(link, Message().add("ticket", listener ? listener->ticket() : ""), cancellation);
  check_versions(hello, peer);

  auto lanes = link.take_lanes();
  if (hello.is_set("lane")) {
    join_lane(lanes.front(), hello.text("ticket"), hello.number("lane"), cancellation);
    return std::nullopt;
  }
  if (hello.is_set("timeout")) {
    timeout = std::chrono::seconds(
        std::min<std::uint64_t>(hello.number("timeout"), longest_timeout.count()));
  }
  lanes.resize(count);
  if (listener) listener->collect(lanes, timeout, cancellation);
  return Link(std::move(lanes), peer, timeout);
}

}  // namespace barge::transport

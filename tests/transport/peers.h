#pragma once

// Other ends for the tests of transport/.

#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "transport/protocol/connection.h"
#include "transport/protocol/greeting.h"

namespace barge::testing {

inline const transport::Host test_host{"db1"};

// For the sshd that `./dev test` starts. It makes new keys after each MiB.
inline transport::RemoteOptions test_ssh(transport::SshKind kind) {
  const char* config = ::secure_getenv("TEST_SSH_CONFIG");
  if (config == nullptr) throw std::runtime_error("this test needs the sshd of ./dev test");
  return {.ssh = {.kind = kind, .config_file = config}};
}

inline transport::Link link_over(const base::Descriptor& socket, const std::string& peer,
                                 std::chrono::seconds timeout = std::chrono::seconds(60)) {
  return transport::Link::single(transport::Lane::over(socket.get(), socket.get()), peer, timeout);
}

// Two connections within this process.
struct ConnectedPair {
  explicit ConnectedPair(transport::Handlers server_handlers,
                         transport::Handlers client_handlers = {},
                         std::chrono::seconds timeout = std::chrono::seconds(60)) {
    using transport::Connection;
    const auto [near, far] = base::socket_pair();
    server = std::make_shared<Connection>(link_over(far, "the client", timeout),
                                          Connection::Side::server, std::move(server_handlers));
    client = std::make_shared<Connection>(link_over(near, "db1", timeout), Connection::Side::client,
                                          std::move(client_handlers));
  }

  std::shared_ptr<transport::Connection> server;
  std::shared_ptr<transport::Connection> client;
};

}  // namespace barge::testing

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace barge::transport {

// A host as SSH knows it. Neither name can be taken for an option or for shell syntax.
struct Host {
  std::string name;
  // Empty or zero for what ssh_config says.
  std::string user;
  std::uint16_t port = 0;

  bool operator==(const Host&) const = default;
};

// A path, here or on another host. There, a relative one starts in the home directory.
struct Location {
  std::optional<Host> host;
  std::string path;

  // Takes a path, [user@]host:path or ssh://[user@]host[:port]/path. A colon after a slash is part
  // of a path, and an IPv6 address stands in brackets. Throws an error of the kind `usage`.
  static Location parse(std::string_view text);

  bool operator==(const Location&) const = default;
};

}  // namespace barge::transport

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace barge::base {

// What the control groups of this process allow, as a container or a systemd unit sets it.
struct ContainerLimits {
  // A quota is rounded up to whole cores.
  std::optional<unsigned> cores;
  std::optional<std::uint64_t> memory_bytes;

  // Reads both versions of control groups. Whatever cannot be read counts as no limit.
  static ContainerLimits read(const std::filesystem::path& root = "/");
};

}  // namespace barge::base

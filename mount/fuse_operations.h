#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "mount/overlay.h"

struct fuse_operations;  // NOLINT(readability-identifier-naming)

namespace barge::mount {

// The private data of a libfuse session. It owns what programs have open, because the kernel does
// not release anything when a session ends early.
struct SessionData {
  Overlay& overlay;
  std::mutex mutex;
  std::unordered_map<std::uint64_t, std::shared_ptr<void>> handles;
};

// Translates libfuse's requests into calls of the session's Overlay.
const fuse_operations& overlay_operations();

}  // namespace barge::mount

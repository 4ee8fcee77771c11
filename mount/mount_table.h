#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/file.h"

// Makes, finds and detaches barge's FUSE mounts.
namespace barge::mount {

// Mounts a file system that nobody serves yet, and returns its channel to the kernel. If root
// mounts it, other users can use it as its permissions allow. Throws with what is missing.
base::Descriptor attach(const std::filesystem::path& directory);

// Programs that are using the mount keep it. Does nothing unless barge has a mount there.
void detach(const std::filesystem::path& directory);

// Detaches the mounts that a killed barge has left at or below `directory`. Throws `locked` if a
// running barge serves one of them.
void detach_dead_mounts(const std::filesystem::path& directory);

// Tries a mount on the empty directory `place`. Returns why FUSE cannot be used, if it cannot.
std::optional<std::string> find_fuse_problem(const std::filesystem::path& place);

}  // namespace barge::mount

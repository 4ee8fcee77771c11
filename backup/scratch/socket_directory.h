#pragma once

#include "backup/scratch/scratch_directory.h"

namespace barge::backup {

// A private directory for a server's socket. It is in the scratch space, unless that has too long a
// path, or a file system without sockets. Then it is in /tmp.
class SocketDirectory {
 public:
  // `scratch` must outlive this object.
  explicit SocketDirectory(const ScratchDirectory& scratch);

  const std::filesystem::path& path() const { return path_; }

 private:
  std::optional<ScratchDirectory> elsewhere_;
  std::filesystem::path path_;
};

}  // namespace barge::backup

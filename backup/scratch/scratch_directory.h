#pragma once

#include <filesystem>

#include <optional>
#include "base/file.h"

namespace barge::backup {

// A private directory that the destructor removes with its contents. If a killed run leaves its
// directory behind, the next run with the same parent removes it.
class ScratchDirectory {
 public:
  // An empty `parent` means $TMPDIR or /var/tmp.
  explicit ScratchDirectory(const std::string& parent);
  ScratchDirectory(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::filesystem::path& path() const { return path_; }
  // Returns why no backup can be mounted here, if that is so.
  std::optional<std::string> find_fuse_problem() const;

 private:
  std::filesystem::path path_;
  base::Descriptor lock_;
};

}  // namespace barge::backup

#pragma once

#include <string>
#include <vector>

#include "archive/tree/relative_path.h"

namespace barge::archive {

// What to leave out of a tree.
struct Exclusions {
  // As tar's --exclude: a pattern may start at any name of the path as the user typed it, and its
  // wildcards match slashes.
  std::vector<std::string> patterns;
  // As fast-archiver's: a glob matches the whole path, and its wildcards stop at slashes.
  std::vector<std::string> whole_path_globs;

  bool match(const std::string& typed_path, const RelativePath& path) const;
};

}  // namespace barge::archive

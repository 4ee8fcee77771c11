#include "archive/tree/exclusions.h"

#include <fnmatch.h>

#include <algorithm>

namespace barge::archive {
namespace {

bool matches_from_any_name(std::string pattern, const std::string& path) {
  // Shell completion adds a slash to a directory.
  while (pattern.size() > 1 && pattern.back() == '/') pattern.pop_back();
  for (std::size_t start = 0;; ++start) {
    if (::fnmatch(pattern.c_str(), &path[start], FNM_LEADING_DIR) == 0) return true;
    start = path.find('/', start);
    if (start == std::string::npos) return false;
  }
}

}  // namespace

bool Exclusions::match(const std::string& typed_path, const RelativePath& path) const {
  const auto matches_pattern = [&](const std::string& pattern) {
    return !pattern.empty() && matches_from_any_name(pattern, typed_path);
  };
  const auto matches_glob = [&](const std::string& glob) {
    return ::fnmatch(glob.c_str(), path.text().c_str(), FNM_PATHNAME) == 0 ||
           ::fnmatch(glob.c_str(), typed_path.c_str(), FNM_PATHNAME) == 0;
  };
  return std::ranges::any_of(patterns, matches_pattern) ||
         std::ranges::any_of(whole_path_globs, matches_glob);
}

}  // namespace barge::archive

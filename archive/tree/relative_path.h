#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <utility>

#include "base/bytes.h"

namespace barge::archive {

inline constexpr std::size_t longest_path_bytes = 64 * base::kibibyte;
inline constexpr std::size_t deepest_path_levels = 1024;

// A place inside a tree: names joined by single slashes, none of them "." or "..", within the
// limits above. Names are bytes. The top of the tree reads as ".".
class RelativePath {
 public:
  RelativePath() = default;

  // Drops a leading slash and needless dots and slashes. Throws `damaged` for "..", a NUL or a
  // path past the limits, since such text comes from an archive.
  static RelativePath parse(std::string_view text);
  // What a user means by a path. As in tar, everything up to its last ".." is dropped too.
  static RelativePath from_argument(std::string_view text);

  // Throws if that would pass a limit.
  RelativePath child(std::string_view name) const;

  const std::string& text() const { return text_; }
  bool is_top() const { return text_ == "."; }
  // The last name.
  const char* name() const { return text_.c_str() + (text_.rfind('/') + 1); }
  // The names before it: empty for an entry at the top.
  std::string_view parent_text() const;
  // True for the path itself too.
  bool contains(const RelativePath& other) const;

  // Name by name, so that a directory's content follows it directly: a, a/z, a.b.
  std::strong_ordering operator<=>(const RelativePath& other) const;
  bool operator==(const RelativePath&) const = default;

 private:
  explicit RelativePath(std::string text) : text_(std::move(text)) {}

  std::string text_ = ".";
};

}  // namespace barge::archive

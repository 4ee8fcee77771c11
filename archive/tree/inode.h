#pragma once

#include <sys/acl.h>
#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "archive/tree/entry.h"

namespace barge::archive {

inline constexpr std::string_view access_acl_attribute = "system.posix_acl_access";
inline constexpr std::string_view default_acl_attribute = "system.posix_acl_default";

// Reads and changes the metadata of something open, never that of a symlink's target. It does not
// own the descriptor.
class Inode {
 public:
  // A file or directory that was opened to be read or written.
  static Inode opened(int descriptor) { return {descriptor, ""}; }
  // Anything that was opened with O_PATH.
  static Inode located(int descriptor);

  // Adds the extended attributes, sorted by name, and the ACLs. Throws, naming `path`.
  void read_attributes(Metadata& metadata, std::string_view path) const;

  // These return zero or an errno value.
  int set_owner(uid_t uid, gid_t gid) const;
  int set_mode(mode_t mode) const;
  int set_mtime(Timestamp mtime) const;
  int set_attribute(const ExtendedAttribute& attribute) const;
  int set_acl(acl_type_t type, const std::string& text) const;
  // Of the extended attributes and ACLs, by their names as attributes.
  int remove_attributes(const std::function<bool(std::string_view)>& unwanted) const;

  int descriptor() const { return descriptor_; }

 private:
  Inode(int descriptor, std::string link) : descriptor_(descriptor), link_(std::move(link)) {}

  // Separated by NULs. Nothing on failure, with the reason in errno.
  std::optional<std::string> attribute_names() const;
  std::string read_acl(acl_type_t type, std::string_view path) const;

  int descriptor_;
  // Its name under /proc, if the calls that take a descriptor would refuse this one.
  std::string link_;
};

}  // namespace barge::archive

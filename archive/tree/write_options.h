#pragma once

#include <functional>
#include <string>

namespace barge::archive {

struct WriteOptions {
  // Created, with its parents, if it is missing.
  std::string directory = ".";
  // Replace what was there before. An entry may always replace an earlier one of the same run.
  bool overwrite = false;
  // Leave modes to the umask, and set no ACLs.
  bool ignore_permissions = false;
  bool ignore_owners = false;
  // Go by the numbers of users and groups, even where this machine knows their names.
  bool numeric_owners = false;
  // Files may be patched, and what is kept loses the extended attributes that its entry lacks.
  bool updates_in_place = false;
  // Sees each open directory that was there before, ahead of any write in it. It may throw.
  std::function<void(int directory, const std::string& path)> check_existing;
};

}  // namespace barge::archive

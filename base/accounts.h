#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace barge::base {

// This machine's users and groups, each looked up once. Thread-safe.
class Accounts {
 public:
  // Of the current user, as the user database has it.
  static std::string home_directory();

  // Empty for a number without a name.
  std::string user_name(uid_t id);
  std::string group_name(gid_t id);

  std::optional<uid_t> user_id(const std::string& name);
  std::optional<gid_t> group_id(const std::string& name);

 private:
  template <typename Key, typename Value, typename Lookup>
  Value cached(std::map<Key, Value>& cache, const Key& key, Lookup lookup);

  std::mutex mutex_;
  std::map<uid_t, std::string> user_names_;
  std::map<gid_t, std::string> group_names_;
  std::map<std::string, std::optional<uid_t>> user_ids_;
  std::map<std::string, std::optional<gid_t>> group_ids_;
};

}  // namespace barge::base

#pragma once

#include <initializer_list>
#include <map>
#include <string>

#include "transport/store/cloud/variables.h"

namespace barge::transport {

// The settings of one profile in the shared AWS configuration files, which are read at
// construction.
class AwsProfile {
 public:
  // An empty `name` means the profile of AWS_PROFILE, or else the default profile. Throws `usage`
  // if a profile is named that is in neither file.
  explicit AwsProfile(Variables variables, std::string name = "");

  const std::string& name() const { return name_; }
  // Returns an empty string if `key` is not set.
  std::string find(const std::string& key) const;
  // Returns the value of the first of the variables `names` that is set, or else the profile's
  // `key`.
  std::string find(std::initializer_list<const char*> names, const std::string& key) const;

 private:
  void read(const char* variable, const char* usual_name, const std::string& section);

  Variables variables_;
  std::string name_;
  std::map<std::string, std::string> values_;
};

// Returns the host of one of Amazon's services, such as "s3".
std::string amazon_host(const std::string& service, const std::string& region);

}  // namespace barge::transport

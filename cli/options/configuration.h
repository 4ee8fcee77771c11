#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/invocation.h"
#include "cli/options/profiles.h"

namespace barge::cli {

// Sets an option from the environment or from the configuration file.
struct Setter {
  // Receives exactly one value, or one or more values if `takes_several` is set. Throws `usage`.
  std::function<void(const std::vector<std::string>&)> set;
  bool takes_several = false;
  // The value "off" has a meaning of its own, and does not bring back the default.
  bool takes_off = false;
};

// The key is the option's long name without the leading dashes.
using Setters = std::map<std::string, Setter>;

CommandKeys keys_of(const std::map<std::string, Setters>& commands);

// Sets the options of `global.command` that were not `given` on the command line. BARGE_* variables
// take precedence over the profile, and the profile over the file's global settings. Throws `usage`
// with a message that names the line or the variable.
void apply_configuration(GlobalOptions& global, std::set<std::string> given,
                         const std::map<std::string, Setters>& commands);

}  // namespace barge::cli

#pragma once

// The sections of barge.conf, and the order in which they apply.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/options/configuration_file.h"

namespace barge::cli {

// The settings from one place, by key.
using Layer = std::map<std::string, std::vector<Setting>>;

// The profile "main:second" is the second repository of the profile "main".
inline constexpr std::string_view second_suffix = ":second";

// The keys that each command has. The command "" has the keys that all commands share.
using CommandKeys = std::map<std::string, std::set<std::string>>;

class Profiles {
 public:
  // Reads the BARGE_* variables, and the file `path` or else the default file. Throws `usage` for a
  // wrong key or section anywhere in the file.
  Profiles(const std::string& path, const CommandKeys& commands);

  // Returns the layers from the highest precedence to the lowest. The variables come first. Throws
  // `usage` if there is no such profile.
  std::vector<Layer> layers(const std::string& profile, const std::string& command) const;
  // The profiles that have a repository or should have one, in the order of the file. Each is
  // followed by its second repository.
  std::vector<std::string> with_repositories() const;
  bool has_second(const std::string& profile) const;
  bool has_variable(const std::string& key) const { return variables_.contains(key); }

 private:
  void add(Setting setting, const CommandKeys& commands, const std::set<std::string>& keys);
  std::string find(const std::string& profile) const;
  Layer section(const std::string& profile, const std::string& part) const;
  std::vector<Layer> first_layers(const std::string& profile, const std::string& command) const;
  std::vector<Layer> second_layers(const std::string& profile, const std::string& command) const;

  std::string path_;
  Layer variables_;
  // The profiles' names with their first headings, in the order of the file.
  std::vector<Setting> headings_;
  // The same for the headings that have a second part.
  std::vector<Setting> part_headings_;
  // The second part of a key is a command, "second" or empty.
  std::map<std::pair<std::string, std::string>, Layer> sections_;
};

// Whether the setting takes back what a place of lower precedence has set.
bool switches_off(const Setting& setting);

}  // namespace barge::cli

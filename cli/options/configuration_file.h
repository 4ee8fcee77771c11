#pragma once

// Reads barge.conf, which man/barge.conf.5.scd specifies.

#include <string>
#include <vector>

namespace barge::cli {

// An option from the configuration file or from an environment variable.
struct Setting {
  // The option's long name without the leading dashes. Empty for a profile's heading.
  std::string key;
  std::string value;
  // Where the setting comes from, for use in messages: "'barge.conf', line 3".
  std::string place;
  // The section's name in lower case.
  std::string profile;
  bool is_quoted = false;
  // The comment after the value, including the # or the semicolon that starts it.
  std::string comment;
  // The command, if the setting is in a section such as [main:restore].
  std::string command;
  // The setting says how the second repository is reached, and that repository is the one in use.
  bool is_of_second = false;
};

// Throws `usage` with the setting's place in front of the problem.
[[noreturn]] void refuse(const Setting& setting, const std::string& problem,
                         const std::string& hint);

// Turns both "Keep_Last" and "--keep-last" into "keep-last".
std::string normalize_key(std::string_view key);

// Returns the path of the user's file, or else of the system's file. Empty if neither exists.
std::string find_configuration_file();

// Throws `usage`.
std::vector<Setting> read_configuration_file(const std::string& path);

}  // namespace barge::cli

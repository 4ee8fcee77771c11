#pragma once

// A configured setting applies to every run. These rules cover the cases where that would do harm.

#include <set>
#include <string>

namespace barge::cli {

// True if the option applies to a single run, so that only the command line may set it.
bool is_command_line_only(const std::string& key);

// True if such an option may be set all the same in the section of this command.
bool is_for_own_section(const std::string& key, const std::string& command);

// These two translate between a key of the second repository, such as "key-file", and the key with
// which `sync` knows it, such as "to-key-file". They return nothing for any other key.
std::string key_for_sync(const std::string& key);
std::string key_of_second(const std::string& key);
// True for a rule of retention, verification or monitoring, which each repository has for itself.
bool is_rule_of_repository(const std::string& key);
// True if a setting of the first repository also holds for the second.
bool holds_for_second(const std::string& key, const std::string& command);

// False if the command's option of that name has a different meaning. For example, `backup` reads
// from --pgdata, but `restore` writes to it.
bool applies_to(const std::string& key, const std::string& command);

// True if `key` conflicts with an option that was `given` by a source of higher precedence, or
// needs an option that was not given.
bool is_overridden(const std::string& key, const std::string& command,
                   const std::set<std::string>& given);

// True if the command can read an archive or a repository, and its command line names neither.
bool may_read_standard_input(const std::string& command, const std::set<std::string>& given);

}  // namespace barge::cli

#include "cli/options/profiles.h"

#include <fmt/format.h>
#include <unistd.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cli/options/configuration_rules.h"

namespace barge::cli {
namespace {

constexpr const char* second_part = "second";

std::size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : one) {
    auto diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1,
                                                 diagonal + (letter == other[i - 1] ? 0 : 1)}));
  }
  return row.back();
}

void check_key(const Setting& setting, const std::set<std::string>& keys) {
  if (keys.contains(setting.key)) {
    if (is_command_line_only(setting.key) && !is_for_own_section(setting.key, setting.command))
      refuse(setting, setting.key + " is for one run",
             "give --" + setting.key + " on the command line");
    return;
  }
  const auto distance = [&](const std::string& key) {
    return is_command_line_only(key) ? setting.key.size() + 100
           : key.starts_with(setting.key) || setting.key.starts_with(key)
               ? 2
               : edit_distance(setting.key, key);
  };
  refuse(setting, "there is no key " + base::quote(setting.key),
         "the nearest is " + base::quote(*std::ranges::min_element(keys, {}, distance)));
}

// Reads the BARGE_* variables. Unknown names are ignored, because other programs may use them, and
// an empty variable counts as unset. BARGE_KEEP* variables are never ignored, because dropping a
// retention rule would expire more backups.
Layer read_variables(const std::set<std::string>& keys) {
  constexpr std::string_view prefix = "BARGE_";
  Layer layer;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view text = *each;
    const auto sign = text.find('=');
    if (!text.starts_with(prefix) || sign == text.npos) continue;
    const Setting setting{normalize_key(text.substr(prefix.size(), sign - prefix.size())),
                          std::string(text.substr(sign + 1)), std::string(text.substr(0, sign))};
    const bool counts = keys.contains(setting.key) && !setting.value.empty() &&
                        setting.key != "config" && setting.key != "profile";
    if (!counts && !setting.key.starts_with("keep")) continue;
    check_key(setting, keys);
    layer[setting.key].push_back(setting);
  }
  return layer;
}

std::string without_global(const std::string& profile) {
  return profile == "global" || profile == "default" ? "" : profile;
}

// Turns "wal-receive" into "wal receive". Returns nothing for an unknown command.
std::string find_command(const std::string& text, const CommandKeys& commands) {
  const auto with_dashes = [](std::string name) {
    std::ranges::replace(name, ' ', '-');
    return normalize_key(name);
  };
  for (const auto& [command, keys] : commands)
    if (with_dashes(command) == with_dashes(text)) return command;
  return "";
}

bool is_set_in(const std::vector<Layer>& layers, const std::string& key) {
  for (const auto& layer : layers)
    if (layer.contains(key)) return !switches_off(layer.at(key).back());
  return false;
}

// Returns those settings to which `rename` gives a key, under that key.
Layer renamed(const Layer& layer, std::string (*rename)(const std::string&)) {
  Layer result;
  for (const auto& [key, settings] : layer)
    if (const auto name = rename(key); !name.empty()) result[name] = settings;
  return result;
}

std::string key_if_limit(const std::string& key) {
  return key.ends_with("-age") || key == "require-synchronous" ? key : "";
}

// Keeps both values of a key that both layers have, so that it is refused as given twice.
Layer joined(Layer layer, const Layer& more) {
  for (const auto& [key, settings] : more)
    layer[key].insert(layer[key].end(), settings.begin(), settings.end());
  return layer;
}

}  // namespace

Profiles::Profiles(const std::string& path, const CommandKeys& commands)
    : path_(path.empty() ? find_configuration_file() : path) {
  std::set<std::string> keys;
  for (const auto& [command, own] : commands) keys.insert(own.begin(), own.end());
  if (!path_.empty())
    for (auto& setting : read_configuration_file(path_)) add(std::move(setting), commands, keys);
  for (const auto& heading : headings_) {
    const auto colon = heading.profile.rfind(':');
    if (colon == std::string::npos) continue;
    const auto owner = without_global(boost::trim_copy(heading.profile.substr(0, colon)));
    if (owner.empty() || std::ranges::count(headings_, owner, &Setting::profile) > 0)
      refuse(heading, "there is no command " + base::quote(heading.profile.substr(colon + 1)),
             "a section is [PROFILE], [PROFILE:COMMAND] or [PROFILE:second]");
  }
  for (const auto& heading : part_headings_) {
    if (!heading.profile.empty() &&
        std::ranges::count(headings_, heading.profile, &Setting::profile) == 0)
      refuse(heading, fmt::format("there is no section [{}]", heading.profile),
             "check the profile's name");
  }
  variables_ = read_variables(keys);
}

void Profiles::add(Setting setting, const CommandKeys& commands,
                   const std::set<std::string>& keys) {
  std::string part;
  if (const auto colon = setting.profile.rfind(':'); colon != std::string::npos) {
    const auto text = boost::trim_copy(setting.profile.substr(colon + 1));
    setting.command = find_command(text, commands);
    part = text == second_part ? text : setting.command;
    if (!part.empty()) setting.profile = boost::trim_copy(setting.profile.substr(0, colon));
  }
  setting.profile = without_global(setting.profile);
  if (setting.key.empty()) {
    auto& headings = part.empty() ? headings_ : part_headings_;
    if (std::ranges::count(headings, setting.profile, &Setting::profile) == 0)
      headings.push_back(setting);
    return;
  }
  check_key(setting, keys);
  if (!setting.command.empty() && !commands.at(setting.command).contains(setting.key))
    refuse(setting, fmt::format("'barge {}' has no option --{}", setting.command, setting.key),
           "move the line to the section of its command");
  // `backup` expires too, and `check --all` must see the repository to which backups go.
  if (!setting.command.empty() && (setting.key == "repo" || setting.key.starts_with("keep-")))
    refuse(setting, setting.key + " cannot differ between the commands of a profile",
           "move the line to the profile's own section");
  if (part == second_part && key_for_sync(setting.key).empty() &&
      !is_rule_of_repository(setting.key))
    refuse(setting, setting.key + " cannot differ for the second repository",
           "move the line to the profile's own section");
  sections_[{setting.profile, part}][setting.key].push_back(setting);
}

std::string Profiles::find(const std::string& profile) const {
  const auto is_profile = [](const Setting& heading) { return !heading.profile.empty(); };
  // An empty BARGE_PROFILE most likely comes from an unset variable in a script.
  if (profile.empty() && std::ranges::any_of(headings_, is_profile) &&
      ::secure_getenv("BARGE_PROFILE") != nullptr)
    base::throw_usage("BARGE_PROFILE is empty", "name a profile, or unset it");
  auto name = without_global(boost::to_lower_copy(profile));
  if (name.empty() || std::ranges::count(headings_, name, &Setting::profile) > 0) return name;
  std::vector<std::string> known;
  for (const auto& heading : headings_)
    known.push_back(
        fmt::format("{} ({})", is_profile(heading) ? heading.profile : "global", heading.place));
  base::throw_usage(
      fmt::format("{} profile {}",
                  path_.empty() ? "there is no configuration file with the"
                                : base::quote(path_) + " has no",
                  base::quote(profile)),
      known.empty() ? "see 'man barge.conf'" : fmt::format("it has {}", fmt::join(known, ", ")));
}

Layer Profiles::section(const std::string& profile, const std::string& part) const {
  const auto found = sections_.find({profile, part});
  return found == sections_.end() ? Layer() : found->second;
}

std::vector<Layer> Profiles::first_layers(const std::string& profile,
                                          const std::string& command) const {
  std::vector layers{variables_};
  for (const auto& name :
       profile.empty() ? std::vector{profile} : std::vector<std::string>{profile, ""}) {
    layers.push_back(section(name, command));
    // A report must judge by the limits that `check` has.
    if (command == "report") layers.push_back(renamed(section(name, "check"), key_if_limit));
    layers.push_back(joined(section(name, ""), renamed(section(name, second_part), key_for_sync)));
  }
  return layers;
}

// The second repository is the one to which `sync` would write, opened as `sync` would open it.
std::vector<Layer> Profiles::second_layers(const std::string& profile,
                                           const std::string& command) const {
  const auto of_sync = first_layers(profile, "sync");
  if (!is_set_in(of_sync, "to")) {
    base::throw_usage(
        fmt::format("the profile {} has no second repository",
                    base::quote(profile.empty() ? "global" : profile)),
        fmt::format("name it with 'repo' in [{}:second]", profile.empty() ? "global" : profile));
  }
  if (command == "backup" || command == "sync" || command == "wal receive") {
    base::throw_usage(
        fmt::format("'barge {}' does not take the second repository as its profile", command),
        "leave out " + std::string(second_suffix));
  }
  for (const auto& [key, settings] : variables_) {
    if (command == "expire" && key.starts_with("keep-"))
      refuse(settings.back(),
             "it is not clear whether this rule is meant for the second repository",
             "put each repository's rules into barge.conf, or give them as options");
  }
  std::vector<Layer> layers;
  for (const auto& layer : of_sync) {
    for (auto& [key, settings] : layers.emplace_back(renamed(layer, key_of_second)))
      settings.back().is_of_second = true;
  }
  for (const auto& name : {profile, std::string()}) {
    std::erase_if(layers.emplace_back(section(name, second_part)),
                  [](const auto& each) { return !is_rule_of_repository(each.first); });
  }
  const bool is_plain = is_set_in(of_sync, "to-plain");
  for (auto& layer : first_layers(profile, command)) {
    std::erase_if(layer, [&](const auto& each) {
      const auto& key = each.first;
      return !holds_for_second(key, command) ||
             (is_plain && (key == "key-file" || key == "key-command"));
    });
    layers.push_back(std::move(layer));
  }
  return layers;
}

std::vector<Layer> Profiles::layers(const std::string& profile, const std::string& command) const {
  if (!boost::to_lower_copy(profile).ends_with(second_suffix))
    return first_layers(find(profile), command);
  return second_layers(find(profile.substr(0, profile.size() - second_suffix.size())), command);
}

bool Profiles::has_second(const std::string& profile) const {
  const auto name = find(profile);
  // A section that lacks its location is reported, and not passed over.
  return is_set_in(first_layers(name, "sync"), "to") ||
         (!name.empty() && sections_.contains({name, second_part}));
}

std::vector<std::string> Profiles::with_repositories() const {
  std::vector<std::string> names;
  const auto add_if_it_has_one = [&](const std::string& profile) {
    // A profile that names a server but lacks its repository is reported, and not passed over.
    const std::vector own{section(profile, "backup"), section(profile, "")};
    const auto is_own = [&](const char* key) { return !profile.empty() && is_set_in(own, key); };
    if (!is_set_in(first_layers(profile, ""), "repo") &&
        std::ranges::none_of(std::array{"dbname", "files", "host", "pgdata", "via"}, is_own))
      return;
    const auto name = profile.empty() ? "global" : profile;
    names.push_back(name);
    if (has_second(name)) names.push_back(name + std::string(second_suffix));
  };
  add_if_it_has_one("");
  for (const auto& heading : headings_)
    if (!heading.profile.empty()) add_if_it_has_one(heading.profile);
  return names;
}

bool switches_off(const Setting& setting) {
  const auto value = boost::to_lower_copy(setting.value);
  const bool is_other_word = value == "no" || value == "none" || value == "false";
  return !setting.is_quoted &&
         (value == "off" ||
          (is_other_word && (setting.key.starts_with("keep-") || setting.key == "to-plain")));
}

}  // namespace barge::cli

#include "cli/options/configuration.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/environment.h"
#include "base/text.h"
#include "cli/options/configuration_lists.h"
#include "cli/options/configuration_rules.h"
#include "cli/options/standard_input.h"
#include "postgres/client/connect_options.h"

namespace barge::cli {
namespace {

using Commands = std::map<std::string, Setters>;

// A value that looks like a list is rejected only by a command that uses the value (`is_used`).
// Such a value therefore never stops a WAL receiver.
void apply(const std::vector<Setting>& settings, const Setter& setter, bool is_used) {
  const auto& last = settings.back();
  if (settings.size() > 1 && !setter.takes_several)
    refuse(last, last.key + " is given twice", "the first is at " + settings.front().place);
  std::vector<std::string> values;
  for (const auto& setting : settings) {
    if (setting.value.empty())
      refuse(setting, setting.key + ": its value is empty", "give it one, or leave it out");
    const auto more =
        setter.takes_several && is_used ? values_of(setting) : std::vector{setting.value};
    values.insert(values.end(), more.begin(), more.end());
  }
  try {
    setter.set(values);
  } catch (const base::Error& error) {
    refuse(last, fmt::format("{}: {}", last.key, error.what()), error.hint());
  }
}

// As in psql, a connection string overrides --host, --port and --username. Reject a configured
// string that would override such an option from a source of higher precedence.
void check_connection_string(const Setting& setting, const std::set<std::string>& already_set) {
  for (const auto& [key, keyword] :
       {std::pair("host", "host"), {"port", "port"}, {"username", "user"}}) {
    if (already_set.contains(key) &&
        postgres::ConnectOptions{setting.value}.parameters().contains(keyword))
      refuse(setting, fmt::format("dbname has a {} too, which would win over --{}", keyword, key),
             "give the whole connection string with -d");
  }
}

// A setting that this command does not use goes to the setter of a command that does. That way
// every run detects an invalid value.
const Setter& find_setter(const Commands& commands, const std::string& command,
                          const std::string& key) {
  const auto takes_it = [&](const auto& each) {
    return each.second.contains(key) && applies_to(key, each.first);
  };
  const auto own = commands.find(command);
  return (takes_it(*own) ? own : std::ranges::find_if(commands, takes_it))->second.at(key);
}

// Decides whether to read an archive from standard input even though a repository may be
// configured. cron, ssh and shell loops can give a command a pipe that was not meant for it, so the
// content of the pipe decides.
bool chooses_standard_input(const GlobalOptions& global, const std::set<std::string>& given,
                            const std::vector<Layer>& layers) {
  using enum StandardInput;
  constexpr std::chrono::seconds timeout(5);
  const auto has_repository = [](const Layer& layer) { return layer.contains("repo"); };
  if (!is_standard_input_redirected()) return false;
  // With --overwrite, always read standard input. Otherwise, if the program that writes the pipe
  // failed, the newest backup would be extracted over existing files.
  if (std::ranges::none_of(layers, has_repository) || given.contains("overwrite")) return true;
  auto content = peek_at_standard_input(timeout);
  if (content != silent) return content == archive;
  const bool gives_up = global.command != "extract" && has_repository(layers.front());
  Console().tell(
      gives_up ? "no archive has come on standard input, so BARGE_REPO is used"
               : "waiting for an archive on standard input; --repo names a repository instead");
  while (content == silent && !gives_up) content = peek_at_standard_input(timeout);
  return content == archive;
}

}  // namespace

CommandKeys keys_of(const Commands& commands) {
  CommandKeys keys;
  for (const auto& [command, setters] : commands)
    for (const auto& [key, setter] : setters) keys[command].insert(key);
  return keys;
}

void apply_configuration(GlobalOptions& global, std::set<std::string> given,
                         const Commands& commands) {
  // `serve` reads no configuration. Its options restrict a key in authorized_keys, and the client
  // supplies all other settings.
  if (global.command == "serve") return;
  if (global.config_file.empty()) global.config_file = base::environment_variable("BARGE_CONFIG");
  if (global.profile.empty()) global.profile = base::environment_variable("BARGE_PROFILE");
  const auto layers =
      Profiles(global.config_file, keys_of(commands)).layers(global.profile, global.command);

  if (may_read_standard_input(global.command, given) &&
      chooses_standard_input(global, given, layers))
    given.insert("input");
  std::set<std::string> switched_off;
  // The second repository's own servers and credentials, which must replace those of the first.
  Layer of_second;
  const auto& own = commands.at(global.command);
  for (const auto& layer : layers) {
    const auto already_set = given;
    for (const auto& [key, settings] : layer) {
      if (already_set.contains(key) || switched_off.contains(key) ||
          is_overridden(key, global.command, already_set))
        continue;
      const auto& last = settings.back();
      const bool is_used =
          !last.command.empty() || (own.contains(key) && applies_to(key, global.command));
      const auto& setter = is_used ? own.at(key) : find_setter(commands, global.command, key);
      if (settings.size() == 1 && switches_off(last) && !setter.takes_off) {
        switched_off.insert(key);
        continue;
      }
      if (key == "dbname") check_connection_string(last, already_set);
      apply(settings, setter, is_used);
      if (is_used) given.insert(key);
      if (last.is_of_second) of_second[key] = settings;
    }
  }
  if (!of_second.contains("credentials")) return;
  auto& cloud = global.store.cloud;
  cloud.switch_credentials(std::string(cloud.credentials_file));
  for (const auto& [key, settings] : of_second) apply(settings, own.at(key), true);
}

}  // namespace barge::cli

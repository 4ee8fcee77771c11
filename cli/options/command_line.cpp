#include "cli/options/command_line.h"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <strings.h>
#include <algorithm>
#include <cstdio>
#include <map>

#include "cli/options/global_options.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() {
    column_width(28);
    label("SUBCOMMAND", "COMMAND");
    label("Positionals", "Arguments");
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    const bool takes_value = option->get_type_size() != 0 && !option->get_positional();
    return takes_value ? " " + option->get_type_name() : "";
  }
};

std::string key_of(const std::string& names) { return names.substr(names.find("--") + 2); }

// Returns the long names of the options that were given before or after the command name.
std::set<std::string> find_given(const CLI::App& app) {
  std::set<std::string> given;
  for (const auto* option : app.get_options())
    if (option->count() > 0 && !option->get_lnames().empty())
      given.insert(option->get_lnames().front());
  for (const auto* command : app.get_subcommands()) given.merge(find_given(*command));
  return given;
}

void declare_global(CLI::App& app, Setters& setters, GlobalOptions& global) {
  Options options(app, setters);
  declare_general_options(options, global);
  app.option_defaults()->group("SSH options");
  declare_ssh_options(options, global.store.remote);
  app.option_defaults()->group("Cloud options");
  declare_cloud_options(options, global.store.cloud);
  app.option_defaults()->group("Options");
}

[[noreturn]] void refuse(const std::string& problem, const std::string& command) {
  base::throw_usage(problem,
                    fmt::format("see 'barge {}--help'", command.empty() ? "" : command + " "));
}

// CLI11 would take the argument after "--output=" as the value, and would drop an argument "++".
void refuse_what_would_be_misread(const std::vector<std::string>& arguments) {
  for (const auto& argument : arguments) {
    if (argument == "--") return;
    if (argument == "++") refuse("write ./++ for a file named ++", "");
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      base::throw_usage(argument.substr(0, argument.size() - 1) + ": its value is empty");
    }
  }
}

// Finds the command's exit code convention before parsing, so that the convention applies to a
// usage error anywhere in the command line.
ExitCodes guess_exit_codes(const std::vector<std::string>& arguments,
                           const std::vector<Command>& commands) {
  const auto line = fmt::format("{} ", fmt::join(arguments, " "));
  const auto place = [&](const Command& command) {
    return command.declare ? line.find(' ' + command.name + ' ') : std::string::npos;
  };
  const auto first = std::ranges::min_element(commands, {}, place);
  return place(*first) == std::string::npos ? ExitCodes::usual : first->exit_codes;
}

// CLI11's message quotes any unexpected arguments. Those may be parts of an unquoted connection
// string, including its password.
std::string without_passwords(const CLI::ParseError& error) {
  const std::string message = error.what();
  const auto secret = std::min(message.find("password"), message.find("://"));
  if (secret == std::string::npos) return message;
  return "there are unexpected arguments, not shown since they may hold a password";
}

}  // namespace

void Options::flag(const std::string& names, bool& target, const std::string& help) {
  setters_[key_of(names)] = {
      [&target](const auto& values) { target = parse_switch(values.front()); }};
  // Set the flag as soon as it is parsed, so that --json also applies to an error in another
  // option.
  app_.add_flag(names, target, help)->trigger_on_parse();
}

void Options::value(const std::string& names, const std::string& placeholder, const Parser& parse,
                    const std::string& help) {
  if (names.starts_with("-h,")) app_.set_help_flag("--help", "Print this help message and exit");
  const auto parse_naming_option =
      [parse, name = names.substr(names.rfind(',') + 1)](const std::string& text) {
        try {
          parse(text);
        } catch (const base::Error& error) {
          throw base::Error(error.kind(), name + ": " + error.what(), error.hint());
        }
      };
  setters_[key_of(names)] = {[parse](const auto& values) { parse(values.front()); }};
  app_.add_option_function<std::string>(names, parse_naming_option, help)->type_name(placeholder);
}

void Options::text(const std::string& names, const std::string& placeholder, std::string& target,
                   const std::string& help) {
  const auto assign = [&target](const std::string& text) {
    // An empty value most likely comes from an unset shell variable.
    if (text.empty()) base::throw_usage("its value is empty");
    target = text;
  };
  value(names, placeholder, assign, help);
}

void Options::duration(const std::string& names, std::chrono::milliseconds& target,
                       const std::string& help) {
  value(
      names, "DURATION", [&target](const std::string& text) { target = parse_duration(text); },
      help);
}

void Options::choice(const std::string& names, std::optional<bool>& target,
                     const std::string& help) {
  value(names, "on|off", [&target](const std::string& text) { target = parse_switch(text); }, help);
  setters_[key_of(names)].takes_off = true;
}

void Options::limit(const std::string& names, std::optional<std::chrono::milliseconds>& target,
                    const std::string& help) {
  const auto parse = [&target](const std::string& text) {
    target =
        ::strcasecmp(text.c_str(), "off") == 0 ? std::nullopt : std::optional(parse_duration(text));
  };
  value(names, "DURATION", parse, help);
  setters_[key_of(names)].takes_off = true;
}

void Options::repeated(const std::string& names, const std::string& placeholder,
                       std::vector<std::string>& target, const std::string& help,
                       const Parser& check) {
  const auto assign = [&target, check](const CLI::results_t& values) {
    if (check) std::ranges::for_each(values, check);
    target = values;
    return true;
  };
  setters_[key_of(names)] = {assign, true};
  app_.add_option(names, assign, help)->type_name(placeholder)->take_all();
}

void Options::operands(const std::string& placeholder, std::vector<std::string>& target,
                       const std::string& help) {
  const auto assign = [&target](const CLI::results_t& values) {
    target = values;
    return true;
  };
  // Avoid CLI11's "extra arguments" mode, which would parse a name such as [a,b] as a list.
  app_.add_option(placeholder, assign, help)
      ->expected(CLI::detail::expected_max_vector_size, CLI::detail::expected_max_vector_size)
      ->take_all();
}

Action parse_command_line(const std::vector<std::string>& arguments,
                          const std::vector<Command>& commands, GlobalOptions& global,
                          const std::string& profile) {
  CLI::App app("barge archives and backs up PostgreSQL clusters and other directories in parallel.",
               "barge");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_version_flag("--version", "barge " BARGE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("'barge COMMAND --help' shows examples. See 'man barge' for details.");
  std::map<std::string, Setters> setters;
  declare_global(app, setters[""], global);

  std::map<std::string, Action> actions;
  const auto command_line = std::make_shared<CommandLine>(CommandLine{arguments, commands});
  for (const auto& command : commands) {
    const auto space = command.name.find(' ');
    auto& parent =
        space == std::string::npos ? app : *app.get_subcommand(command.name.substr(0, space));
    auto& subcommand = *parent.add_subcommand(command.name.substr(space + 1), command.summary);
    subcommand.group("Commands");
    subcommand.footer(fmt::format("Examples:\n  {}", fmt::join(command.examples, "\n  ")));
    subcommand.preparse_callback([&](std::size_t) {
      global.command = command.name;
      if (command.declare) global.exit_codes = command.exit_codes;
    });
    Options options(subcommand, setters[command.name], command_line);
    if (command.declare) actions[command.name] = command.declare(options);
    declare_global(subcommand, setters[command.name], global);
  }

  global.exit_codes = guess_exit_codes(arguments, commands);
  refuse_what_would_be_misread(arguments);
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend() - 1));
  } catch (const CLI::Success& request) {
    global.json = false;
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    refuse(without_passwords(error), global.command);
  }
  if (!actions.contains(global.command)) refuse("no command was given", global.command);
  if (!profile.empty()) global.profile = profile;
  command_line->given = find_given(app);
  command_line->keys = keys_of(setters);
  apply_configuration(global, command_line->given, setters);
  return actions.at(global.command);
}

}  // namespace barge::cli

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/invocation.h"
#include "cli/options/configuration.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace barge::cli {

// A parsed command that is ready to run.
using Action = std::function<void(Invocation&)>;

struct CommandLine;

// A command declares its options through this class. `names` has the form "-o,--output". The target
// variables must live until the action has run.
class Options {
 public:
  // A parser may throw a `usage` error. The option's name is then put in front of the message.
  using Parser = std::function<void(const std::string&)>;

  Options(CLI::App& app, Setters& setters, std::shared_ptr<const CommandLine> command_line = {})
      : app_(app), setters_(setters), command_line_(std::move(command_line)) {}

  // It is complete once the action runs.
  const std::shared_ptr<const CommandLine>& command_line() const { return command_line_; }

  void flag(const std::string& names, bool& target, const std::string& help);
  void value(const std::string& names, const std::string& placeholder, const Parser& parse,
             const std::string& help);
  void text(const std::string& names, const std::string& placeholder, std::string& target,
            const std::string& help);
  void duration(const std::string& names, std::chrono::milliseconds& target,
                const std::string& help);
  // "on" or "off", for an option whose default depends on something else.
  void choice(const std::string& names, std::optional<bool>& target, const std::string& help);
  // A duration, or "off" for none.
  void limit(const std::string& names, std::optional<std::chrono::milliseconds>& target,
             const std::string& help);
  void repeated(const std::string& names, const std::string& placeholder,
                std::vector<std::string>& target, const std::string& help,
                const Parser& check = {});
  void operands(const std::string& placeholder, std::vector<std::string>& target,
                const std::string& help);

 private:
  CLI::App& app_;
  Setters& setters_;
  std::shared_ptr<const CommandLine> command_line_;
};

struct Command {
  // A command in a group has a name of two words, such as "wal get".
  std::string name;
  std::string summary;
  // --help prints each example on its own line.
  std::vector<std::string> examples;
  // Empty for a group. A group must be listed before its commands.
  std::function<Action(Options&)> declare;
  ExitCodes exit_codes = ExitCodes::usual;
};

// What a command needs to read its options again under another profile.
struct CommandLine {
  std::vector<std::string> arguments;
  std::vector<Command> commands;
  // The long names of the options among the arguments.
  std::set<std::string> given;
  CommandKeys keys;
};

// Returns no action if it has printed the help or the version instead. A `profile` takes the place
// of the one that the arguments name.
Action parse_command_line(const std::vector<std::string>& arguments,
                          const std::vector<Command>& commands, GlobalOptions& global,
                          const std::string& profile = {});

}  // namespace barge::cli

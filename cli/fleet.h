#pragma once

// The option --all, with which a command covers the repositories of all profiles.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/options/command_line.h"

namespace barge::cli {

// Reads the command line again as if it named `profile`, for a command whose options `declare`
// declares. Throws `usage`.
void read_options_of(const std::string& profile, const CommandLine& command_line,
                     const std::string& command, const std::function<void(Options&)>& declare,
                     GlobalOptions& global);

// What one repository has answered. It has either a result or a failure.
template <typename Result>
struct FleetAnswer {
  // "main", or "main:second" for that profile's second repository.
  std::string profile;
  // This is empty if the profile has a wrong value, or has not answered.
  std::string location;
  std::optional<Result> result;
  std::optional<base::Error> failure;
};

// A command's request has a Fleet, and a RepositoryOptions named `repository`:
//
//     if (request.fleet.is_given())
//       for (const auto& answer : request.fleet.ask(invocation, declare_request, read_status)) ...
class Fleet {
 public:
  void declare(Options& options);
  bool is_given() const { return is_given_; }

  // Calls `work` for each repository, with the options of its profile. The calls run in parallel,
  // each with an Invocation of its own. `declare_request` must declare all options of the command.
  // The answers are in the order of the configuration file. Throws `usage` if there is none.
  template <typename Request, typename Result>
  std::vector<FleetAnswer<Result>> ask(const Invocation& invocation,
                                       void (*declare_request)(Options&, Request&),
                                       Result (*work)(const Request&, Invocation&)) const {
    const auto profiles = find_profiles(invocation.options);
    // A call that hangs outlives this function, so it shares the ownership of all that it uses.
    const auto results = std::make_shared<std::vector<FleetAnswer<Result>>>(profiles.size());
    const auto have_ended =
        run_each(profiles.size(), invocation.options,
                 [=, line = command_line_, command = invocation.options.command](std::size_t index,
                                                                                 Invocation& own) {
                   auto& answer = results->at(index);
                   try {
                     Request request;
                     read_options_of(
                         profiles[index], *line, command,
                         [&](Options& options) { declare_request(options, request); }, own.options);
                     answer.location = request.repository.location;
                     own.start();
                     answer.result.emplace(work(request, own));
                   } catch (const std::exception& error) {
                     answer.failure = base::as_error(error);
                   }
                 });
    std::vector<FleetAnswer<Result>> answers;
    for (std::size_t i = 0; i < profiles.size(); ++i) {
      auto& answer =
          have_ended[i] ? answers.emplace_back(std::move(results->at(i))) : answers.emplace_back();
      answer.profile = profiles[i];
      if (!have_ended[i])
        answer.failure.emplace(base::ErrorKind::unreachable,
                               "the repository or its key does not answer");
    }
    return answers;
  }

 private:
  std::vector<std::string> find_profiles(const GlobalOptions& global) const;
  // Returns which calls have ended in time.
  static std::vector<bool> run_each(std::size_t count, const GlobalOptions& global,
                                    const std::function<void(std::size_t, Invocation&)>& work);

  bool is_given_ = false;
  std::shared_ptr<const CommandLine> command_line_;
};

}  // namespace barge::cli

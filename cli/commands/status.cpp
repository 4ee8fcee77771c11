#include <fmt/format.h>
#include <algorithm>
#include "cli/commands/upkeep_commands.h"
#include "cli/fleet.h"
#include "cli/options/repository_options.h"
#include "cli/output/fleet_status.h"
#include "cli/output/status_report.h"

namespace barge::cli {
namespace {

struct StatusRequest {
  RepositoryOptions repository;
  bool prometheus = false;
  Fleet fleet;
};

void declare_status_request(Options& options, StatusRequest& request) {
  request.repository.declare(options);
  request.fleet.declare(options);
  options.flag("--prometheus", request.prometheus,
               "Print metrics in the text format of Prometheus");
}

backup::Status ask_for_status(const StatusRequest& request, Invocation& invocation) {
  return backup::read_status(request.repository.open(invocation), invocation.context());
}

void show_all(const StatusRequest& request, Invocation& invocation) {
  const auto answers = request.fleet.ask(invocation, declare_status_request, ask_for_status);
  if (invocation.options.json) {
    invocation.result.objects("profiles", fleet_as_json(answers));
  } else {
    invocation.print(request.prometheus ? fleet_as_metrics(answers)
                                        : fleet_as_text(answers, base::now()));
  }
  const auto failures =
      std::ranges::count_if(answers, [](const auto& each) { return !each.result; });
  // A collector of metrics discards the output of a command that fails.
  if (failures > 0 && !request.prometheus)
    base::throw_failure(
        fmt::format("{} of {} repositories cannot be read", failures, answers.size()));
}

void show(const StatusRequest& request, Invocation& invocation) {
  if (request.prometheus && invocation.options.json)
    base::throw_usage("give either --prometheus or --json");
  if (request.fleet.is_given()) return show_all(request, invocation);
  const auto& location = request.repository.location;
  const auto status = ask_for_status(request, invocation);
  invocation.result.append(status_as_json(status));
  invocation.print(request.prometheus ? status_as_metrics(status, location)
                                      : status_as_text(status, location, base::now()));
}

Action declare_status_options(Options& options) {
  const auto request = std::make_shared<StatusRequest>();
  declare_status_request(options, *request);
  return [request](Invocation& invocation) { show(*request, invocation); };
}

}  // namespace

Command status_command() {
  return {"status",
          "Show the backups, the receiver and what can be restored",
          {"barge status --repo /srv/backups/main", "barge status --all",
           "barge status --profile main --prometheus"},
          declare_status_options};
}

}  // namespace barge::cli

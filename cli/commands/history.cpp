#include "cli/commands/commands.h"
#include "cli/options/repository_options.h"
#include "cli/output/run_listing.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

struct HistoryRequest {
  RepositoryOptions repository;
  repository::RunQuery query;
};

void show_history(const HistoryRequest& request, Invocation& invocation) {
  const auto runs = read_runs(request.repository.open(invocation), request.query);
  std::vector<JsonObject> objects;
  objects.reserve(runs.size());
  for (const auto& run : runs) objects.push_back(run_as_json(run));
  invocation.result.objects("runs", objects);
  invocation.print(runs_as_table(runs));
  if (runs.empty()) invocation.console.note("no run is recorded");
}

Action declare_history_options(Options& options) {
  const auto request = std::make_shared<HistoryRequest>();
  request->repository.declare_for_reading(options);
  options.value(
      "--only", "COMMAND",
      [request](const std::string& text) {
        const std::initializer_list<std::string_view> commands{"backup", "sync",  "expire",
                                                               "verify", "drill", "repair"};
        request->query.command = std::data(commands)[parse_choice(text, commands)];
      },
      "List only the runs of this command");
  options.value(
      "--last", "N",
      [request](const std::string& text) {
        request->query.most = static_cast<std::size_t>(parse_number(text, 1, 1'000'000));
      },
      "List only the newest N runs");
  return [request](Invocation& invocation) { show_history(*request, invocation); };
}

}  // namespace

Command history_command() {
  return {"history",
          "List the recent runs, and why any of them failed",
          {"barge history --repo /srv/backups/main",
           "barge history --repo /srv/backups/main --only backup --last 10"},
          declare_history_options};
}

}  // namespace barge::cli

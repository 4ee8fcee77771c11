#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/commands/archive_io.h"
#include "cli/commands/upkeep_commands.h"
#include "cli/fleet.h"
#include "cli/options/repository_options.h"
#include "cli/report/page.h"

namespace barge::cli {
namespace {

struct ReportRequest {
  RepositoryOptions repository;
  Fleet fleet;
  HealthOptions health;
  std::string output;
};

void declare_report_request(Options& options, ReportRequest& request) {
  request.repository.declare(options);
  request.fleet.declare(options);
  options.text("-o,--output", "FILE", request.output, "Write the page to FILE or HOST:FILE");
  request.health.declare(options);
}

RepositoryReport read_report(const ReportRequest& request, Invocation& invocation) {
  return RepositoryReport::read(request.repository.open(invocation), request.health,
                                invocation.context());
}

std::vector<FleetAnswer<RepositoryReport>> ask_for_reports(const ReportRequest& request,
                                                           Invocation& invocation) {
  if (request.fleet.is_given())
    return request.fleet.ask(invocation, declare_report_request, read_report);
  const auto& profile = invocation.options.profile;
  FleetAnswer<RepositoryReport> answer{profile.empty() ? request.repository.location : profile};
  try {
    answer.result = read_report(request, invocation);
  } catch (const base::Error& error) {
    if (error.kind() == base::ErrorKind::usage || error.kind() == base::ErrorKind::cancelled) throw;
    answer.failure = error;
  }
  return {answer};
}

void write_report(const ReportRequest& request, Invocation& invocation) {
  if (request.output.empty() || (request.output == "-" && ::isatty(STDOUT_FILENO) != 0))
    base::throw_usage("no file was given for the page", "name it with -o FILE");
  ArchiveOutput output(request.output, invocation);
  std::vector<RepositoryReport> reports;
  for (auto& [name, location, result, failure] : ask_for_reports(request, invocation)) {
    if (failure)
      invocation.console.warn(base::quote(name) + " cannot be read: " + failure->what(),
                              failure->hint());
    reports.push_back(result ? std::move(*result) : RepositoryReport::of_failure(failure.value()));
    reports.back().name = name;
  }
  const auto worst = std::ranges::max_element(reports, {}, &RepositoryReport::severity)->severity();
  invocation.result.text(
      "state", std::array{"OK", "WARNING", "CRITICAL"}.at(static_cast<std::size_t>(worst)));
  output.write(base::as_bytes(report_as_page(std::move(reports), base::now()).markup()));
  output.commit();
}

Action declare_report_options(Options& options) {
  const auto request = std::make_shared<ReportRequest>();
  declare_report_request(options, *request);
  return [request](Invocation& invocation) { write_report(*request, invocation); };
}

}  // namespace

Command report_command() {
  return {
      "report",
      "Write a web page about the state of the backups",
      {"barge report --repo /srv/backups/main -o main.html", "barge report --all -o fleet.html"},
      declare_report_options};
}

}  // namespace barge::cli

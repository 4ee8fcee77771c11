#include "cli/report/repository_report.h"

#include <algorithm>

namespace barge::cli {

RepositoryReport RepositoryReport::read(const repository::Repository& repository,
                                        const HealthOptions& health,
                                        const engine::Context& context) {
  RepositoryReport report{.location = repository.location(),
                          .status = backup::read_status(repository, context)};
  auto limits = health.limits(report.status->is_second());
  // Commits wait only for the receiver of the first repository.
  if (report.status->is_second()) limits.requires_synchronous = false;
  report.findings = judge_repository(*report.status, limits, base::now());
  report.runs = repository::read_runs(repository);
  try {
    if (const auto* newest = report.newest())
      report.space = backup::measure_space(repository, *newest, context);
  } catch (const base::Error& error) {
    if (error.kind() == base::ErrorKind::cancelled) throw;
    const bool is_damage = error.kind() == base::ErrorKind::damaged;
    report.findings.push_back({is_damage ? backup::Severity::critical : backup::Severity::warning,
                               std::string("the newest backup cannot be read: ") + error.what()});
  }
  std::ranges::stable_sort(report.findings, std::greater(), &backup::Finding::severity);
  return report;
}

RepositoryReport RepositoryReport::of_failure(const base::Error& error) {
  return {.findings = {{backup::Severity::critical,
                        std::string("the repository cannot be read: ") + error.what()}}};
}

}  // namespace barge::cli

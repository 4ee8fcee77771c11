#pragma once

#include "backup/space/space_use.h"
#include "cli/options/health_options.h"
#include "repository/runs.h"

namespace barge::cli {

// What a report says about one repository.
struct RepositoryReport {
  std::string name;
  // Both are empty if the repository could not be read. The only finding then says why.
  std::string location;
  std::optional<backup::Status> status;
  // The worst comes first. There is at least one.
  std::vector<backup::Finding> findings;
  // Of the newest valid backup, if there is one. It is missing too if that backup cannot be read.
  std::optional<backup::SpaceUse> space;
  // Oldest first.
  std::vector<repository::RunRecord> runs;

  backup::Severity severity() const { return findings.front().severity; }
  // Null if there is no backup that is undamaged and of the current history.
  const repository::Backup* newest() const {
    return status ? status->newest_valid_backup() : nullptr;
  }

  // These two leave the name empty.
  static RepositoryReport read(const repository::Repository& repository,
                               const HealthOptions& health, const engine::Context& context);
  static RepositoryReport of_failure(const base::Error& error);
};

}  // namespace barge::cli

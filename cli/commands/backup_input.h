#pragma once

// The backup in a repository that a command reads.

#include <optional>
#include <string>
#include <vector>

#include "cli/options/backup_choice.h"
#include "repository/restore_pin.h"
#include "repository/snapshot/snapshot_reader.h"

namespace barge::cli {

// Warns if the journal has lost records, because the newest backup may be among them.
repository::Journal read_journal(const repository::Repository& repository, Invocation& invocation);

class BackupInput {
 public:
  // With `Content::read`, the backup is pinned for as long as this object lives.
  BackupInput(const BackupChoice& choice, Invocation& invocation,
              repository::Content content = repository::Content::read);

  const repository::Repository& repository() const { return repository_; }
  const repository::Backup& backup() const { return backup_; }
  const repository::Snapshot& snapshot() const { return snapshot_; }

  // Transfers all sections of the backup. `paths` select entries, as in Selection. Throws after the
  // transfer if a selected path was not in the backup. With `losses`, damage is added to them.
  void transfer_to(archive::BatchSink& sink, const std::vector<std::string>& paths = {},
                   archive::Losses* losses = nullptr);

 private:
  Invocation& invocation_;
  repository::Content content_;
  repository::Repository repository_;
  repository::Backup backup_;
  std::optional<repository::RestorePin> pin_;
  repository::Snapshot snapshot_;
};

}  // namespace barge::cli

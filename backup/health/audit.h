#pragma once

#include "repository/snapshot/verification.h"

namespace barge::backup {

struct Audit {
  std::size_t backups_checked = 0;
  repository::Findings findings;
  // One message for each snapshot that the journal does not list. An interrupted backup can leave
  // such a snapshot.
  std::vector<std::string> unlisted;
  // Why the default restore would be refused.
  std::optional<base::Error> refusal;
  // With this sample, the samples have gone through the whole repository.
  bool is_last_sample = true;
};

// Returns the object that a journal's mark names, if the damage keeps no backup from being
// restored.
std::optional<std::string> repairable_object_of(const std::string& mark);

// Verifies the backup `id`, or all backups and WAL if `id` is empty, and records the result in the
// journal. Damage is returned in the result. Any other failure is thrown. With a `share` below one,
// only the next sample of that size is read in full.
Audit audit_repository(const repository::Repository& repository, const std::string& id,
                       repository::Depth depth, const engine::Context& context, double share = 1);

}  // namespace barge::backup

#pragma once

#include "backup/retention/retention.h"
#include "repository/journal.h"

namespace barge::backup {

// What a repository's former keys can still read.
struct FormerKeyReach {
  base::Time rotated;
  std::size_t backups = 0;
  // How many of those backups are pinned.
  std::size_t pinned = 0;
  // When the last of the others will expire, if backups and expiry go on as before. It is unknown
  // unless an expiry has recorded its rules.
  std::optional<base::Time> ends;
};

// Returns nothing unless the key has been rotated.
std::optional<FormerKeyReach> find_former_key_reach(const repository::Repository& repository,
                                                    const repository::JournalState& state,
                                                    base::Time now);

// Records the rules in the journal of an encrypted repository, if they are new.
void remember_retention(const repository::Repository& repository, repository::Journal& journal,
                        const Retention& policy);

}  // namespace barge::backup

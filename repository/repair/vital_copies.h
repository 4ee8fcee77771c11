#pragma once

// The identity, the subject and the last rotation each have two copies.

#include "repository/repository.h"

namespace barge::repository {

// Returns the names of the copies that are damaged or missing.
std::vector<std::string> find_lost_copies(const Repository& repository);

// Stores those copies again, and returns their names.
std::vector<std::string> restore_copies(const Repository& repository);

// For a repository that cannot be opened. Stores its identity and its last rotation again from what
// its snapshots hold, where every copy is lost. Returns the names of the stored objects.
std::vector<std::string> rebuild_identity(const std::shared_ptr<transport::Store>& store,
                                          const std::string& location,
                                          const std::optional<Key>& key);

// Returns when the ring's key was replaced, if a snapshot has a copy of that rotation.
std::optional<base::Time> find_replacement_in_snapshots(const ObjectReader& objects,
                                                        const KeyRing& ring);

}  // namespace barge::repository

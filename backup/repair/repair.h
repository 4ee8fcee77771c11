#pragma once

#include <chrono>

#include "archive/tree/losses.h"
#include "repository/repair/journal_rebuild.h"

namespace barge::backup {

struct RepairReport {
  // The names of the objects and WAL files that are whole again, or that nothing needs any more.
  std::set<std::string> repaired;
  // The damaged objects that nothing could bring back, and that a restore can do without.
  std::vector<std::string> given_up;
  repository::JournalRepair journal;
  // What could not be saved of each backup.
  std::map<std::string, std::vector<archive::Loss>> losses;
  // One sentence for each other thing that is still wrong.
  std::vector<std::string> problems;

  bool is_whole() const { return losses.empty() && problems.empty(); }
};

// Verifies the repository, and puts right what it can. With a write-only key, it finds only the
// damage that a quick check finds or the journal has recorded. `other` may be null. Whatever could
// not be saved is in the report, and other failures are thrown.
RepairReport repair(const repository::Repository& repository, const repository::Repository* other,
                    std::chrono::milliseconds wait, const engine::Context& context);

// Whether the journal or the listings show damage. This reads no content.
bool needs_repair(const repository::Repository& repository);

// Repairs that damage, and leaves missing WAL to the caller. The caller must hold the lock.
RepairReport repair_known_damage(const repository::Repository& repository,
                                 const repository::Repository& other,
                                 const engine::Context& context);

}  // namespace barge::backup

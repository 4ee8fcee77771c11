#pragma once

#include <string>
#include <vector>

#include "archive/tree/transfer.h"
#include "repository/journal.h"
#include "repository/sample.h"

namespace barge::repository {

enum class Depth : bool {
  // Verifies that every object exists with the right size, and that the indexes can be read.
  quick,
  // Also verifies every block.
  full,
};

struct DamagedObject {
  std::string name;
  // A whole sentence that names the object.
  std::string problem;
  // The checked backups that use the object.
  std::vector<std::string> backups;
};

struct Findings {
  std::vector<DamagedObject> objects;
  // The record to add to the journal. A backup that uses only intact parts of a damaged object is
  // valid.
  Verdict verdict;
};

// The packs outside `sample` get only the quick check. Healed damage is left in
// ObjectReader::healed.
//
// Verifies the journal and `backups`, reading each object once however many backups use it. Damage
// is returned, and any other failure is thrown. Backups and objects that expire meanwhile are left
// out. To find them, this calls `journal.catch_up`, so `backups` must not refer into the journal.
Findings verify_backups(const Repository& repository, Journal& journal,
                        const std::vector<Backup>& backups, Depth depth,
                        const engine::Context& context, const Sample& sample = {});

}  // namespace barge::repository

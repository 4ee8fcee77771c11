#pragma once

#include "repository/journal.h"

namespace barge::repository {

struct JournalRepair {
  // The copies of records and the summaries that were stored again or given up.
  std::vector<std::string> objects;
  // The ids of the backups that the journal lists again.
  std::vector<std::string> relisted;
  // The ids of the snapshots whose records are nowhere to be found.
  std::vector<std::string> without_record;
  // The ids of listed backups without a snapshot, whose expiry was probably in a lost record.
  std::vector<std::string> delisted;
  // Both copies of some record were lost, so pins that were set after the newest backup may be.
  bool had_lost_records = false;
};

// Restores each record's copies from one another. If that is not enough, it rebuilds the journal's
// state from the snapshots, and from the journal of another repository if `other` is given.
JournalRepair repair_journal(const Repository& repository, const JournalState* other,
                             const engine::Context& context);

}  // namespace barge::repository

#pragma once

#include "backup/log/transaction_follower.h"
#include "backup/restore/timeline_path.h"
#include "postgres/wal/wal_scanner.h"
#include "walstream/segments/wal_log.h"

namespace barge::backup {

// Finds out by name what commits did. The names come from the newest backup that started before a
// transaction did, and from the WAL since that backup. Nothing is read until a commit is asked for.
class CommitDescriber {
 public:
  // `table` may be empty. The references must outlive this object.
  CommitDescriber(const Catalog& catalog, postgres::TimelineHistory history, std::string table,
                  const engine::Context& context);

  // Commits must come in order.
  CommitEffects describe(const walstream::LoggedCommit& commit);

 private:
  const ClusterBackup* choose_origin(const walstream::LoggedCommit& commit) const;
  void start_from(const ClusterBackup& backup);
  void read_through(Lsn lsn);
  void tell_once(const std::string& problem);

  const Catalog& catalog_;
  postgres::TimelineHistory history_;
  std::string table_;
  const engine::Context& context_;
  std::set<std::string> told_;
  // The backups that lead to the history, and are not known to be unreadable.
  std::vector<const ClusterBackup*> usable_;

  const ClusterBackup* origin_ = nullptr;
  std::optional<TimelinePath> wal_;
  std::optional<TransactionFollower> follower_;
  postgres::WalScanner scanner_;
  Lsn next_segment_;
  std::map<Lsn, CommitEffects> effects_;
};

}  // namespace barge::backup

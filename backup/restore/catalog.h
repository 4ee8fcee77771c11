#pragma once

#include <set>

#include "archive/repository/journal.h"
#include "backup/cluster_record.h"
#include "walstream/segments/wal_view.h"

namespace barge::backup {

using postgres::Lsn;
using postgres::Timeline;

struct ClusterBackup {
  archive::Backup backup;
  ClusterRecord record;
};

// A cluster's backups, its WAL and its timelines, as they were when this was made.
class Catalog {
 public:
  // Throws `usage` unless the repository is a cluster's.
  Catalog(const archive::Repository& repository, const archive::Journal& journal,
          const base::Cancellation& cancellation);

  const archive::Repository& repository() const { return wal_.archive().repository(); }
  const walstream::WalView& wal() const { return wal_; }
  // Oldest first.
  const std::vector<ClusterBackup>& backups() const { return backups_; }
  // The archive's, and those that only backups have.
  const walstream::Histories& histories() const { return histories_; }
  postgres::TimelineHistory history(Timeline timeline) const;
  // Those that have WAL or a backup, the newest first.
  const std::set<Timeline, std::greater<>>& timelines() const { return timelines_; }
  // The history of each of those.
  std::vector<postgres::TimelineHistory> lines() const;

  // Whether replay from the backup can follow `line`.
  static bool leads_to(const ClusterBackup& backup, const postgres::TimelineHistory& line);
  // A later backup shows that the cluster was put back to before this one's end, without a new
  // timeline, and no archived WAL goes on from it. It counts only for who names it.
  bool is_abandoned(const ClusterBackup& backup) const {
    return abandoned_.contains(backup.backup.id);
  }
  // How far WAL was written on `line`, by all that the repository knows.
  Lsn known_end(const postgres::TimelineHistory& line) const;
  // The timeline's WAL before this has expired.
  Lsn horizon(Timeline timeline) const;
  // The first place on `line`, from `lsn` on, whose WAL has not expired.
  Lsn skip_expired(const postgres::TimelineHistory& line, Lsn lsn) const;

 private:
  void find_abandoned();

  walstream::WalView wal_;
  std::vector<ClusterBackup> backups_;
  walstream::Histories histories_;
  archive::Horizons horizons_;
  std::set<Timeline, std::greater<>> timelines_;
  std::set<std::string> abandoned_;
};

}  // namespace barge::backup

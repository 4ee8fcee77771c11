#pragma once

#include <map>
#include <optional>

#include "backup/restore/restore_options.h"
#include "postgres/wal/wal_record.h"

namespace barge::backup {

// What a server needs to replay some WAL, and what it can do afterwards.
struct ReplayNeeds {
  // The highest value of each limit that the WAL sets.
  postgres::Limits limits;
  bool creates_in_place_tablespace = false;
  bool has_extension_records = false;
  bool copies_database = false;
  // A server in recovery accepts queries, and can pause, only once it knows all running
  // transactions.
  bool can_take_queries = false;
  // Until it can accept queries, the server waits for all transactions before this XID to end.
  std::optional<std::uint32_t> awaited_xid;

  // Records must come in order, from the start of recovery.
  void add(const postgres::WalRecord& record);
};

// Whether a transaction that ends at `time` comes after the target.
bool is_past_target(const Target& target, base::Time time);

// Finds the last record to replay, so that the restored cluster has the same rows, prepared
// transactions and sequence values as after PostgreSQL's own recovery to the target.
//
// DROP DATABASE and DROP TABLESPACE destroy data before they commit. For a target just before the
// commit, PostgreSQL would replay the destruction. This class stops before the destruction.
class StopFinder {
 public:
  struct Stop {
    // The start and end of the last record to replay.
    postgres::Lsn start;
    postgres::Lsn end;
    ReplayNeeds needs;
  };

  // A DROP that has begun to destroy data, and has not committed.
  struct Drop {
    std::uint32_t xid = 0;
    // The LSN of the DROP's first destructive record.
    postgres::Lsn start;
    // The number of other transactions that have committed since `start`.
    std::uint64_t later_commits = 0;
  };

  // All records before `backup_end` are replayed, and none from `limit` on. `target` must outlive
  // this object.
  StopFinder(const Target& target, postgres::Lsn backup_end, postgres::Lsn limit)
      : target_(target), backup_end_(backup_end), limit_(limit) {}

  // Records must come in order. Returns false if no later record is replayed.
  bool take(const postgres::WalRecord& record);

  const Stop& stop() const { return stop_; }
  std::optional<base::Time> last_commit() const { return last_commit_; }
  // Returns the LSN at which wal_level = minimal begins, if the target lies beyond that LSN. In
  // that case `stop` is before that LSN.
  std::optional<postgres::Lsn> minimal_wal_barrier() const { return minimal_wal_barrier_; }
  // Returns the DROP whose commit the target just excludes, if `stop` is too late to avoid the
  // destruction.
  std::optional<Drop> excluded_drop() const;
  // Returns a DROP that is in progress at `stop`, if there is one.
  std::optional<Drop> unfinished_drop() const;

 private:
  bool reach_target();
  void follow_drops(const postgres::WalRecord& record);

  const Target& target_;
  postgres::Lsn backup_end_;
  postgres::Lsn limit_;

  ReplayNeeds needs_;
  Stop stop_;
  // A stop at or after `stop_`. It includes the prepare and sequence records that PostgreSQL also
  // replays on the way to the record that it stops before.
  Stop extended_stop_;
  // A record since `stop_` destroys something, or cannot be replayed.
  bool has_seen_destructive_record_ = false;
  std::optional<base::Time> last_commit_;
  std::optional<postgres::Lsn> minimal_wal_start_;
  std::optional<postgres::Lsn> minimal_wal_barrier_;

  std::uint64_t commit_count_ = 0;
  // In these two maps, `later_commits` holds the value that `commit_count_` had at `start`.
  std::map<std::array<std::uint32_t, 3>, Drop> invalidated_rows_;
  std::map<std::uint32_t, Drop> drops_;
  std::uint32_t excluded_xid_ = 0;
};

}  // namespace barge::backup

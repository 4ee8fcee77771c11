#pragma once

#include <string>
#include <vector>

#include "base/fields.h"
#include "walstream/segments/wal_archive.h"

// The records that receivers store in a repository in addition to the WAL.
namespace barge::walstream {

// The progress of one receiver. The receiver periodically stores a new record and removes the
// previous record.
struct ReceiverRecord {
  std::string spool_id;
  std::string host;
  // Empty if the repository holds the spool.
  std::string spool_path;
  base::Time time;
  // The longest time until the next record, while the receiver is running.
  std::chrono::milliseconds interval{};
  std::string slot;
  bool is_streaming = false;
  bool is_synchronous = false;
  // The repository has the WAL up to this position. The timeline is zero if the repository has no
  // WAL from this receiver.
  Timeline timeline{};
  Lsn stored_end;
  // The repository has all WAL that the server had at this time, by the server's clock.
  std::optional<base::Time> caught_up;
  // The server was a standby, which may lag behind its primary by any amount.
  bool is_from_standby = false;
  // `sync` has brought the record from another repository, so it is only as new as that run.
  bool is_copy = false;

  // The repository has every transaction that had committed by the returned time.
  std::optional<base::Time> complete_until() const {
    return is_from_standby ? std::nullopt : caught_up;
  }
  // Whether the spool can hold commits that the repository lacks.
  bool may_hold_more() const { return is_streaming && !spool_path.empty(); }
};

void declare_fields(ReceiverRecord& record, base::Fields& field);

void store_receiver_record(const WalArchive& archive, const ReceiverRecord& record);
// Returns the latest record of each spool. A damaged record is added to `damage` instead.
std::vector<ReceiverRecord> read_receiver_records(const WalArchive& archive, Damage& damage);
// Returns the latest record of this spool, or an empty record if none can be read.
ReceiverRecord read_receiver_record(const WalArchive& archive, const std::string& spool_id);
// Returns every record except the latest of each spool, and all records of the `retired_spools`.
std::vector<transport::ObjectName> outdated_receiver_records(
    const WalArchive& archive, const std::vector<std::string>& retired_spools);

// WAL that the server had removed before a receiver got it.
struct Gap {
  Timeline timeline{};
  Lsn begin;
  Lsn end;

  transport::ObjectName name(const WalArchive& archive) const;
  bool operator==(const Gap&) const = default;
};

void store_gap(const WalArchive& archive, const Gap& gap);
std::vector<Gap> read_gaps(const WalArchive& archive);

// Removes a superseded object. Failure is ignored, since an append-only store refuses removals.
void try_to_remove(transport::Store& store, const transport::ObjectName& name);

}  // namespace barge::walstream

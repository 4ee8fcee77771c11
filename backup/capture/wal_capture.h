#pragma once

#include <functional>
#include <optional>
#include <string>

#include "backup/capture/buffered_wal.h"
#include "postgres/client/replication.h"

namespace barge::backup {

// Streams the WAL that makes an online backup consistent. It acknowledges no WAL, so the server
// never counts it as a synchronous standby. Use it from one thread at a time.
class WalCapture {
 public:
  // Connects, but does not start streaming.
  WalCapture(postgres::ConnectParameters parameters, const base::Cancellation& cancellation);

  std::uint64_t system_identifier() { return server_.identify().system_identifier; }

  // Call these four functions only before `start` or after `finish`.
  postgres::TimelineHistory current_history();
  // Whether the server has the history file of a timeline after its own.
  bool knows_later_timeline();
  postgres::Lsn flushed() { return server_.identify().flushed; }
  base::Time now() { return server_.now(); }
  base::Buffer fetch(postgres::SegmentId id, std::uint64_t bytes) {
    return server_.fetch(id, bytes);
  }

  // Retains the WAL from the last checkpoint on until it has been received, in a temporary slot of
  // this connection. This is for a backup without an SQL session.
  void hold_wal();

  // Starts streaming at the segment that contains `record.start`. Sets `record.start_timeline`.
  void start(ClusterRecord& record);
  // Receives WAL until `done` is requested, and passes its position to `keep_alive` twice a second.
  void follow(const base::Cancellation& done, const std::function<void(postgres::Lsn)>& keep_alive);
  // Receives up to `record.stop`, and sets the record's `stop_timeline` and `history`.
  void finish(ClusterRecord& record);

  BufferedWal& wal() { return buffered_; }

 private:
  void resume(const postgres::TimelineHistory& history);
  // Returns false if nothing has arrived.
  bool receive();

  void renew_slot();

  postgres::ConnectParameters parameters_;
  const base::Cancellation& cancellation_;
  postgres::Replication server_;
  std::optional<postgres::SlotName> slot_;
  postgres::SegmentSize size_;
  BufferedWal buffered_;
  // The timeline and position of the next byte to receive.
  postgres::Timeline timeline_{};
  postgres::Lsn position_;
};

}  // namespace barge::backup

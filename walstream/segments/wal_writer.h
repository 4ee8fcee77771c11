#pragma once

// Writers that add WAL or a backup to a repository, and the gate that checks them first.

#include <filesystem>
#include <functional>
#include <optional>

#include "base/refused.h"
#include "postgres/wal/timeline_history.h"
#include "walstream/segments/position.h"
#include "walstream/segments/wal_archive.h"

namespace barge::walstream {

// A server, a data directory or another repository, described by the history that its WAL shows.
struct WalWriter {
  // For messages: "the server at db1:5432".
  std::string description;
  repository::Subject subject;
  postgres::TimelineHistory history{Timeline::first};
  // Distinguishes this writer's earlier writes from those of another copy of the cluster.
  std::string source;
  // Empty unless the writer is a restored cluster.
  std::string copy_mark;
  // A primary has all the WAL of its timeline. Any other writer may lag.
  bool is_primary = false;
  bool is_running = true;
  // The writer is a server's archive_command.
  bool is_pushing = false;
  // Set if `end` reports the state at an earlier time, to that time.
  std::optional<base::Time> as_of;

  // Returns the current end of the writer's WAL.
  std::function<Lsn()> end;
  // Returns the given number of bytes from the start of a segment file, valid or not. The result is
  // empty if the writer lacks the file.
  std::function<base::Buffer(SegmentId, std::uint64_t)> read_file;
  // Returns when the writer wrote the timeline's history file, if that is known.
  std::function<std::optional<base::Time>(Timeline)> history_time;

  // Only a receiver has a spool. The next two fields describe the WAL that the spool held last.
  bool has_spool = false;
  std::string spool_generation;
  Timeline spool_timeline{};

  SegmentSize segment_size() const { return SegmentSize(subject.wal_segment_bytes); }
  // The valid WAL that the writer's timeline history has in the segment at `start`.
  base::Buffer read(Lsn start, std::uint64_t most_bytes = UINT64_MAX) const;
  // Whether the writer has the segment at all. Only the header is read.
  bool has_segment(Lsn start) const;
  // Takes `read_file` and `history_time` from the files in a pg_wal.
  void read_from(const std::filesystem::path& wal_directory);
  // Where the WAL in the writer's files ends, at or after `known`. An unfinished record counts.
  Lsn find_end(Lsn known) const;
};

// The `source` of a data directory.
std::string source_of(const std::string& host, const std::filesystem::path& data_directory);

// The `source` of a receiver.
inline std::string source_of_spool(const std::string& spool_id) { return "spool:" + spool_id; }

// The writer is not the server whose history the repository holds. An adoption lifts the refusal.
class Refusal : public base::Refused {
 public:
  using Refused::Refused;
};

inline constexpr const char* rollback_hint =
    "it was probably put back to a snapshot, reset, or copied without a new timeline. Nothing was "
    "overwritten. If it is now the real server, run 'barge backup --adopt' on it; a test copy "
    "needs a repository of its own";

struct Admission {
  // The generation to which the writer belongs.
  Generation generation;
  // The writer has been checked against the journal up to this record.
  std::uint64_t journal_number = 0;
  // From this position on, the writer's WAL overlaps no backup and no spool.
  Lsn backups_end;
  // A warning if a default restore will ignore what the writer stores, and otherwise empty.
  std::string remark;
};

// Checks writers against a repository. This is an interface because the check also involves
// backups, which this folder knows nothing about.
class Gate {
 public:
  virtual ~Gate() = default;
  // Throws Refusal if the writer does not belong. With `adopts`, makes the writer the present
  // server instead.
  virtual Admission admit(const repository::Repository& repository, const WalWriter& writer,
                          bool adopts) = 0;
  // Checks WAL that a writer stores long after its admission, and records the backups that this WAL
  // contradicts. Another thread may call `admit` meanwhile.
  virtual void review(const WalArchive& archive, SegmentId id, base::Bytes bytes) = 0;
};

}  // namespace barge::walstream

#pragma once

// What a backup of a cluster holds. In a snapshot and in an archive alike it is one data directory,
// cut into these sections, in this order. Paths start at the data directory in all of them.
//
//   data            "." and whatever is in no other section. pg_wal and pg_wal/archive_status are
//                   there, empty. pg_tblspc lacks its links. Other links were followed, so there
//                   are only files and directories. There is no tablespace_map and no signal file.
//   tablespace-OID  One for each of `tablespaces`: pg_tblspc/OID as a directory, and below it this
//                   cluster's PG_MAJOR_CATALOG. It is missing if the tablespace was dropped
//                   meanwhile. Recovery may create others.
//   configuration   Only if the source's configuration leads out of its data directory, as on
//                   Debian. Then postgresql.conf, pg_hba.conf and pg_ident.conf are here as needed,
//                   and not in `data`: with their includes spelt out, and without the settings that
//                   name the source's files. The originals are below barge_configuration/, each by
//                   its whole path. So a copy's configuration never needs to be pointed at the
//                   copy, unless postgresql.auto.conf, which is unchanged in `data`, says
//                   otherwise.
//                   Certificates, keys and the other files that settings name are also below
//                   barge_configuration/ if they lie outside the data directory, or a link leads
//                   out of it. Each has the whole path that its setting gives, in normal form and
//                   without a keytab's "FILE:". Those settings are unchanged, and postgresql.conf
//                   ends with those of the server's command line. See also `secret_files`. The @
//                   files of pg_hba.conf are kept likewise, and the pg_hba.conf here names them.
//   wal             Files in pg_wal. Online: each segment from `start` to `stop`, checked, and with
//                   zeros after `stop` on a standby; the history of `stop_timeline`; and a .done in
//                   archive_status for each file that will not grow. A segment in which a timeline
//                   ends is there under both names. Offline: pg_wal as it was, with its
//                   directories, but without recycled segments.
//   label           backup_label. An offline backup has none, and recovers as after a crash.
//   control         global/pg_control.
//
// A streamed backup has its tablespaces before `data`.
//
// An archive, from `backup -o` or `export`, has the same entries in the same order between two more
// files. First comes barge_backup, which is the record as Record::encode gives it. `backup -o`
// writes that before it knows the end, so there `stop`, `stop_timeline`, `stop_time`, `history` and
// the checksum failures may be empty. Last comes backup_manifest. As barge writes an archive, no
// batch of its decoder holds entries of two sections, and those two files have batches of their
// own.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.h"
#include "base/time.h"
#include "postgres/files/relation_path.h"
#include "postgres/files/tablespace_map.h"
#include "postgres/wal/lsn.h"
#include "postgres/wal/timeline_history.h"
#include "repository/repository.h"
#include "walstream/segments/fingerprint.h"

namespace barge::backup {

namespace section {
inline constexpr const char* data = "data";
std::string tablespace(std::uint32_t oid);
inline constexpr const char* configuration = "configuration";
inline constexpr const char* wal = "wal";
inline constexpr const char* label = "label";
inline constexpr const char* control = "control";
}  // namespace section

inline constexpr std::string_view record_path = "barge_backup";
// A salvaged data directory has this file. Its first line is a random mark, and the other lines say
// what is lost.
inline constexpr const char* salvage_path = "barge_salvaged";
// An instant restore keeps its own files in this directory of the data directory.
inline constexpr std::string_view instant_path = "barge_instant";
inline constexpr std::string_view manifest_path = "backup_manifest";
inline constexpr std::string_view original_configuration_path = "barge_configuration";

enum class BackupKind : std::uint8_t { primary, standby, offline };

// "primary", "standby" or "offline".
std::string_view name_of(BackupKind kind);

// The details of a cluster's snapshot.
struct ClusterRecord {
  std::uint64_t system_identifier = 0;
  int major_version = 0;
  std::uint32_t catalog_version = 0;
  std::uint64_t wal_segment_bytes = 0;

  BackupKind kind{};
  // The label that the user gave, or empty.
  std::string label;

  // Recovery starts at `start`, and the files are consistent at `stop`, which is the end of a
  // record. The backup holds the WAL in between. For an offline backup, `stop` is the end of the
  // cluster's WAL.
  postgres::Lsn start;
  postgres::Lsn stop;
  // The two timelines differ if a standby followed a promotion during the backup.
  postgres::Timeline start_timeline{};
  postgres::Timeline stop_timeline{};
  // The history file of `stop_timeline`. Empty on timeline 1.
  std::string history;
  // Both times are by the server's clock. No commit before `stop` is later than `stop_time`.
  base::Time start_time;
  base::Time stop_time;

  // The tablespaces that are symbolic links, by OID.
  std::vector<postgres::Tablespace> tablespaces;

  // Whether page checksums were verified, and how many pages failed.
  bool has_checked_pages = false;
  std::uint64_t checksum_failures = 0;
  // The first hundred files that have pages that failed.
  std::vector<std::string> damaged_files;

  // These describe the source. The paths are absolute, and empty if there was no such file.
  std::string host;
  std::string data_directory;
  std::string config_file;
  std::string hba_file;
  std::string ident_file;
  // The source was a standby, running or stopped, which may lag by any amount.
  bool was_in_recovery = false;
  // That standby was not seen to have all of its upstream server's WAL, so the backup is only as
  // fresh as its last commit.
  bool may_lag = false;

  // The fields from here to `secret_files` are set only in a repository. This is the id of the
  // backup's generation there.
  std::string generation;
  // The fingerprint of the backup's last WAL segment. Format 1 has none.
  std::optional<walstream::Fingerprint> wal_end;
  // The low half of that segment's hash, with the seed of the repository that made the backup. The
  // names of that repository's WAL objects contain the same hash.
  std::uint64_t wal_end_name_hash = 0;
  // The fingerprint of the WAL up to the backup's last commit, if the server still had that WAL.
  std::optional<walstream::Fingerprint> wal_to_last_commit;
  // The time of the last commit. Without `wal_to_last_commit`, this is only an upper bound.
  base::Time last_commit;
  // The backup has no commit between this position and its end.
  postgres::Lsn commit_free_from;
  // The next transaction id at the backup's checkpoint.
  std::uint64_t next_xid = 0;
  // The paths in the backup of the private keys from outside the data directory. Only an encrypted
  // repository has them, and any copy of the backup to an unencrypted place must leave them out.
  std::vector<std::string> secret_files;

  // The C library locales that a session in some database needs, sorted. Both a repository and an
  // archive have this field. It is empty in an offline backup, and in a backup by an earlier
  // release.
  std::vector<std::string> locales;
  // The source was a stopped cluster that last ran with wal_level = minimal, so no later WAL can be
  // applied to the backup.
  bool has_minimal_wal = false;
  // The source was a restored copy with this mark, which a repository must have adopted.
  std::string copy_mark;

  // The files came over a replication connection. `data_directory` is then a made-up path, if the
  // role may not see the real one.
  bool is_streamed = false;
  // The configuration files that could not be read. The backup has minimal files in their place.
  std::vector<std::string> lacking_files;
  // When the postmaster had started, by its own clock. It is known only if barge read the files
  // itself.
  base::Time server_started;
  // The WAL since the previous backup chose the pages to read. Otherwise the reason says why not.
  bool is_guided = false;
  std::string read_all_reason;
  // Where the next guided backup starts its share of the comparison.
  std::uint64_t compared_until = 0;

  // For example "PG_15_202209061".
  std::string version_directory() const {
    return postgres::tablespace_version_directory(major_version, catalog_version);
  }
  // The timeline history of `stop_timeline`.
  postgres::TimelineHistory line() const {
    return postgres::TimelineHistory(stop_timeline, history);
  }
  // A primary switches to a new segment after the backup stops. The backup includes the rest of the
  // old segment, so it connects to an archive that begins at the next segment.
  postgres::Lsn end_of_own_wal() const;
  // The same, for a history that contains the backup and may leave its timeline sooner.
  postgres::Lsn end_of_own_wal_on(const postgres::TimelineHistory& line) const;
  // Whether the source had all the WAL of its timeline at the time of the backup.
  bool is_of_primary() const { return kind != BackupKind::standby && !was_in_recovery; }

  // Returns false for the details of a snapshot of plain directories.
  static bool is_in(const base::Record& record);

  bool operator==(const ClusterRecord&) const = default;
};

void declare_fields(ClusterRecord& record, base::Fields& field);

}  // namespace barge::backup

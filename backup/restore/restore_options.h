#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "archive/tree/losses.h"
#include "base/fields.h"
#include "base/time.h"
#include "postgres/wal/lsn.h"
#include "transport/protocol/message.h"

namespace barge::backup {

// The recovery target.
struct Target {
  // The protocol carries these numbers. `none` means the end of the backup if a backup is named,
  // and otherwise the same as `latest`.
  enum class Kind : std::uint8_t { none = 0, latest = 1, time = 2, lsn = 3, xid = 4, name = 5 };

  Kind kind = Kind::none;
  base::Time time;
  postgres::Lsn lsn;
  std::uint32_t xid = 0;
  std::string name;
  bool is_exclusive = false;
  // A backup id or a prefix of one. If this is empty, the planner chooses the backup.
  std::string backup;
  std::optional<postgres::Timeline> timeline;
  // Whatever is intact is restored, and recovery stops early at damaged WAL.
  bool is_salvage = false;
};

struct RestoreOptions {
  std::string directory;
  Target target;
  bool pauses = false;
  bool delta = false;
  bool dry_run = false;
  // Each is OLD=NEW.
  std::vector<std::string> tablespace_map;
  // Each is NAME=VALUE.
  std::vector<std::string> settings;
  bool keeps_settings = false;
  bool is_standby = false;
  std::string primary;
  std::string slot;
  // If `copies_wal` is false, the server fetches WAL by running `wal get` with `wal_get_arguments`.
  bool copies_wal = true;
  std::vector<std::string> wal_get_arguments;
  // The location of the repository if it is a directory, so that the restore does not overwrite it.
  transport::Message repository_whereabouts;

  // The directory that pg_wal is to link to. If this is empty, the WAL stays where the destination
  // has it.
  std::string wal_directory;
  bool starts = false;
  // The server starts before the files are there. This works only on this host.
  bool is_instant = false;
  // The directory of the server's programs. If this is empty, the programs are searched for.
  std::string programs;
  // The caller is on another host, so its repository location may not be reachable from this host.
  bool is_for_another_host = false;

  // The last two options are for a scratch server on this host. If `scratch_tablespaces` names a
  // directory for the tablespaces, the restored cluster has none of its source's settings and
  // paths.
  std::string scratch_tablespaces;
  // If this set is not empty, the files of all other databases are left out, unless recovery needs
  // them.
  std::set<std::uint32_t> only_databases;
};

void declare_fields(RestoreOptions& options, base::Fields& field);

struct RestoreResult {
  // This path is absolute.
  std::string directory;
  // The backup's id, which is empty for a restore from an archive.
  std::string backup;
  // The timeline and start of the last record that the server will replay.
  postgres::Timeline timeline{};
  postgres::Lsn last_record;
  // This is nullopt if no commit follows the start of the backup.
  std::optional<base::Time> last_commit;
  std::uint64_t wal_segments = 0;
  // The shell command that starts the server, on the directory's host.
  std::string start_command;
  // This is empty unless the server has been started.
  std::string log_file;
  // What a salvage could not restore, and why its recovery stops before the target.
  std::vector<archive::Loss> losses;
  std::string lost_wal;

  bool has_losses() const { return !losses.empty() || !lost_wal.empty(); }
};

void declare_fields(RestoreResult& result, base::Fields& field);

}  // namespace barge::backup

#pragma once

#include <filesystem>

#include "backup/restore/config_files.h"
#include "backup/restore/tablespace_locations.h"
#include "base/file.h"

namespace barge::backup {

// This file is in the data directory from the first write of a restore to the last, and holds the
// system identifier. A second line means that the directory was empty before the first attempt.
inline constexpr const char* unfinished_mark = "barge_restore_unfinished";

// An instant restore writes this file once a server may use the directory.
inline constexpr const char* instant_plan_path = "barge_instant/plan";

// The directories that a restore writes to. Between `begin` and `complete` no server can start on
// them, because pg_control is missing.
class RestoreDestination {
 public:
  // Writes nothing. Throws unless the directories may be written to. `options` must outlive this
  // object.
  RestoreDestination(const RestoreOptions& options, const ClusterRecord& record);

  // Runs those of the constructor's checks that need no backup. Returns the value for `is_used`.
  static bool check_directory(const RestoreOptions& options, std::uint64_t system_identifier);

  // Whether the directory holds only what an interrupted restore has written into an empty one.
  static bool holds_only_an_attempt(const std::filesystem::path& directory);
  // Throws `usage` unless a mount can cover the data directory and each tablespace by itself.
  void check_can_be_mounted() const;

  const std::filesystem::path& directory() const { return directory_; }
  const RestoreOptions& options() const { return options_; }
  std::filesystem::path wal_directory() const { return directory_ / "pg_wal"; }
  // The real location of pg_wal after `begin`.
  const std::filesystem::path& wal_location() const { return wal_location_; }
  // The data directory of the backed-up cluster, on that cluster's host.
  const std::filesystem::path& source_directory() const { return source_directory_; }
  TablespaceLocations& tablespaces() { return tablespaces_; }
  const TablespaceLocations& tablespaces() const { return tablespaces_; }
  // Where the content of pg_tblspc/OID/PG_MAJOR_CATALOG goes.
  std::filesystem::path version_directory(const postgres::Tablespace& tablespace) const;
  // Whether the directory already holds this cluster, or a part of it.
  bool is_used() const { return is_used_; }

  // Whether the directory held a cluster, and not just the remains of interrupted restores. Call
  // this only after `begin`.
  bool has_former_copy() const { return has_former_copy_; }

  // Call these three functions only after `begin`.
  const ConfigFiles& config_files() const { return config_files_; }
  bool has_outside_configuration() const { return config_files_.main.parent_path() != directory_; }
  // The path of that configuration, or empty.
  std::string outside_configuration() const {
    return has_outside_configuration() ? config_files_.main.native() : "";
  }

  // Throws `locked` if another restore is writing to the directory.
  void begin();
  // Creates the directories of the backup's tablespaces, and gives them and the WAL directory to
  // the owner of the data directory.
  void make_linked_directories() const;
  void make_directory(const std::filesystem::path& path) const;
  // `path` is relative to the data directory. The file gets the owner and mode of the server's own
  // files, and is durable after `complete`.
  void write_file(const std::string& path, base::Bytes content, mode_t widest_mode = 0640) const;
  // Like `write_file`, but atomic, and durable on return.
  void replace_file(const std::string& path, base::Bytes content) const;
  // Prepares the tablespaces that recovery will create, syncs all files, and writes pg_control.
  // An instant restore gets pg_control under another name, and stays unfinished.
  void complete(base::Bytes control_file) const;

 private:
  void link_wal() const;
  void link_tablespaces() const;
  void make_tablespace_directory(const std::filesystem::path& location) const;
  void record_owner() const;
  // The data directory's mode, limited to the two modes that a server accepts.
  mode_t mode() const;

  const RestoreOptions& options_;
  std::filesystem::path directory_;
  std::filesystem::path source_directory_;
  std::filesystem::path source_config_file_;
  std::uint64_t system_identifier_;
  postgres::SegmentSize segment_size_;
  std::string version_name_;
  bool is_used_;
  bool has_former_copy_ = false;
  std::filesystem::path wal_location_;
  TablespaceLocations tablespaces_;
  base::Descriptor lock_;
  ConfigFiles config_files_;
};

}  // namespace barge::backup

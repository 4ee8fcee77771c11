#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"
#include "postgres/limits.h"
#include "postgres/wal/lsn.h"

namespace barge::postgres {

inline constexpr std::string_view control_file_path = "global/pg_control";

// pg_control stores these numbers.
enum class ClusterState : std::uint8_t {
  starting = 0,
  shut_down = 1,
  shut_down_in_recovery = 2,
  shutting_down = 3,
  in_crash_recovery = 4,
  in_archive_recovery = 5,
  in_production = 6,
};

// A cluster's pg_control, as a 64-bit server of a supported version writes it.
struct ControlFile {
  std::uint64_t system_identifier = 0;
  std::uint32_t catalog_version = 0;
  ClusterState state{};

  // The latest checkpoint's location, its redo location and its timeline.
  Lsn checkpoint;
  Lsn redo;
  Timeline timeline{};
  // The next transaction ID at the latest checkpoint, with its epoch.
  std::uint64_t next_xid = 0;
  // How far a server in recovery must replay before its files are consistent. It is zero outside
  // recovery.
  Lsn min_recovery_point;
  Timeline min_recovery_timeline{};
  // The cluster was started from a base backup, and recovery has not yet reached the backup's end.
  bool awaits_backup_end = false;
  // The server last ran with wal_level = minimal.
  bool has_minimal_wal = false;

  std::uint32_t page_bytes = 0;
  // The number of pages in each segment file of a relation, except the last file.
  std::uint32_t pages_per_file = 0;
  std::uint32_t wal_segment_bytes = 0;
  bool has_page_checksums = false;
  Limits limits;

  // The whole file.
  std::string content;

  bool is_shut_down() const {
    return state == ClusterState::shut_down || state == ClusterState::shut_down_in_recovery;
  }

  // These two also update `content` and its checksum.
  void set_state(ClusterState new_state);
  void set_min_recovery_point(Lsn point, Timeline point_timeline);

  // Returns nothing unless `content` has a known layout and a valid checksum.
  static std::optional<ControlFile> parse(std::string content);
};

// Retries a read that is torn by the server's concurrent write. Throws if the file is missing or
// damaged.
ControlFile read_control_file(const std::string& data_directory);

// Reads PG_VERSION. Throws `usage` if the file is missing, or names an unsupported version.
int read_major_version(const std::string& data_directory);

}  // namespace barge::postgres

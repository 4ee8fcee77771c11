#pragma once

#include <memory>
#include <string>
#include <vector>

#include "archive/tree/entry.h"
#include "backup/capture/capture_options.h"
#include "backup/capture/wal_capture.h"
#include "postgres/files/control_file.h"

namespace barge::backup {

// The cluster that the user has named, located and checked for a backup. Constructing this object
// changes nothing on the cluster.
struct Source {
  // Throws if the cluster cannot be reached or read, or if the server does not belong to the data
  // directory.
  Source(const CaptureOptions& options, const base::Cancellation& cancellation);

  // The capture fills in the positions, times, tablespaces and check results later.
  ClusterRecord record;
  postgres::ControlFile control;
  // The metadata for files that the backup generates.
  archive::Metadata file_metadata;
  // This is empty unless the cluster is itself a restored copy.
  std::string copy_mark;
  // This is empty unless the cluster comes from a salvage.
  std::string salvage_mark;
  // This is empty if the server is stopped.
  std::vector<ServerSetting> security_settings;
  // Both pointers are null if the server is stopped.
  std::unique_ptr<BackupSession> session;
  std::unique_ptr<WalCapture> wal;
};

[[noreturn]] void refuse_salvaged_cluster(const Source& source, const std::string& remedy);

}  // namespace barge::backup

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "archive/tree/entry.h"
#include "backup/capture/backup_session.h"
#include "backup/capture/capture_options.h"
#include "backup/capture/page_checker.h"
#include "backup/capture/wal_capture.h"
#include "postgres/client/base_backup.h"
#include "postgres/files/control_file.h"
#include "repository/repository.h"

namespace barge::backup {

// The cluster that the user has named, located and checked for a backup. Constructing this object
// changes nothing on the cluster.
struct Source {
  // Throws if the cluster cannot be reached or read, or if the server does not belong to the data
  // directory.
  Source(const CaptureOptions& options, const base::Cancellation& cancellation);

  // The capture fills in the positions, times, tablespaces and check results later.
  ClusterRecord record;
  // Until a stream has sent this file, only its sizes and its checksum state are known.
  postgres::ControlFile control;
  // The capture sets this. Whoever keeps the backup has it report.
  std::optional<PageChecker> pages;
  // The metadata for files that the backup generates.
  archive::Metadata file_metadata;
  // This is empty unless the cluster is itself a restored copy.
  std::string copy_mark;
  // This is empty unless the cluster comes from a salvage.
  std::string salvage_mark;
  // This is empty if the server is stopped.
  std::vector<ServerSetting> security_settings;
  // A running server has either a session or a stream. All three pointers are null if it is
  // stopped.
  std::unique_ptr<BackupSession> session;
  std::unique_ptr<postgres::BaseBackup> stream;
  std::unique_ptr<WalCapture> wal;

  // For example "the server at db1:5432".
  std::string description() const;
  // The lineage of the backup's snapshot.
  std::string lineage() const;
  // `text` is the content of the cluster's `salvage_path`.
  void set_salvage_mark(std::string_view text);
  // Opens an SQL session with the server of the stream. Returns null if the role may not.
  std::unique_ptr<BackupSession> try_session() const;
  // Whether the source is a standby that has kept up with its upstream server since the start.
  bool has_followed_upstream() const;

 private:
  void open_files(const CaptureOptions& options);
  void open_stream(const CaptureOptions& options);

  const base::Cancellation& cancellation_;
  postgres::ConnectParameters session_parameters_;
  std::string caught_up_receiver_;
};

[[noreturn]] void refuse_salvaged_cluster(const Source& source, const std::string& remedy);
void require_adopted_if_salvaged(const Source& source, const CaptureOptions& options,
                                 const repository::Repository& repository);

}  // namespace barge::backup

#pragma once

// A backup that runs entirely on the cluster's host, at the request of another host.

#include <memory>
#include <optional>
#include <vector>

#include "archive/tree/transfer.h"
#include "backup/capture/capture_options.h"
#include "backup/capture/cluster_snapshot.h"
#include "backup/capture/preview.h"
#include "backup/catalog/cluster_record.h"
#include "repository/journal_state.h"
#include "transport/location.h"
#include "transport/protocol/connection.h"
#include "transport/protocol/greeting.h"
#include "transport/sandbox.h"

namespace barge::backup {

// Where to run the backup.
struct Via {
  std::vector<transport::Host> hosts;
  // Among several hosts, the first whose server has this role is chosen, or else the first whose
  // server is running.
  std::optional<BackupKind> preferred;
  transport::RemoteOptions remote;
  // Zero lets the remote host choose.
  unsigned jobs = 0;
  bool verbose = false;
};

// During the backup, the remote host can read the store and add to it, but cannot remove anything.
// The remote host receives only the write-only part of the key.
PublishedBackup back_up_via(const Via& via, const CaptureOptions& options,
                            const repository::Repository& repository,
                            const engine::Context& context);

// Backs up into an archive. The caller commits the output.
ClusterRecord back_up_via(const Via& via, const CaptureOptions& options, base::Output& output,
                          const engine::Context& context);

// `repository` is null for a backup into an archive.
BackupPreview preview_via(const Via& via, const CaptureOptions& options,
                          const repository::Repository* repository, const engine::Context& context);

// Serves the remote side of `back_up_via`. A confined `sandbox` refuses these requests.
void serve_backups(transport::Handlers& handlers, const transport::Sandbox& sandbox);

}  // namespace barge::backup

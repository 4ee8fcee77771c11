#pragma once

// A cluster's backups in a repository.

#include <vector>

#include "archive/tree/transfer.h"
#include "backup/capture/capture_options.h"
#include "backup/catalog/cluster_record.h"
#include "base/file.h"
#include "base/stream.h"
#include "repository/journal.h"
#include "repository/journal_state.h"
#include "repository/snapshot/snapshot.h"

namespace barge::backup {

// Says in a sentence how much of the cluster the backup reads, and why.
std::string describe_reading(const ClusterRecord& record);

struct PublishedBackup {
  repository::Backup backup;
  // A journal that lists the backup.
  repository::Journal journal;
};

// On return the backup is durable and listed, and its details are a ClusterRecord. `own_files` is
// the repository's directory, if that is on this host.
PublishedBackup back_up_to_repository(const CaptureOptions& options,
                                      const repository::Repository& repository,
                                      const std::vector<base::FileIdentity>& own_files,
                                      const engine::Context& context);

// Writes a cluster's backup as `backup -o` would have written it, and therefore without the
// record's `secret_files`. The caller commits the output.
void export_cluster(const repository::Repository& repository, const repository::Snapshot& snapshot,
                    const ClusterRecord& record, base::Output& output,
                    const engine::Context& context);

}  // namespace barge::backup

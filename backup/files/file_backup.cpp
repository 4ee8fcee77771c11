#include "backup/files/file_backup.h"

#include "archive/tree/tree_reader.h"
#include "backup/files/empty_source.h"
#include "base/error.h"
#include "base/path_text.h"
#include "base/refused.h"
#include "repository/lock.h"
#include "repository/snapshot/change_finder.h"

namespace barge::backup {

repository::Backup back_up_files(const repository::Repository& repository,
                                 FileBackupOptions options, engine::Context context) {
  // An unused repository is claimed last, so that a mistaken run leaves it free for a cluster.
  if (repository.subject()) repository.claim_for({});
  const auto lock =
      repository::lock_repository(repository, "backup", options.wait, context.cancellation);
  ClusterGuard guard(options.read, options.running_cluster, context.events);
  repository::SnapshotWriter snapshot(repository, options.snapshot, context);
  refuse_emptied_paths(options.read, repository, snapshot.journal());
  snapshot.begin_section(files_section);

  std::set<std::string> sources;
  for (const auto& path : options.read.paths)
    sources.insert(base::normal_path(std::filesystem::path(options.read.directory) / path));
  const std::vector paths(sources.begin(), sources.end());

  options.read.policy = &guard;
  if (options.trusts_timestamps) {
    options.read.find_changes =
        find_changes(snapshot.reusable(), files_section,
                     trust_timestamps(snapshot.reusable(), options.snapshot.lineage));
  }
  archive::TreeReader reader(std::move(options.read), context);
  context.jobs = reader.jobs();
  archive::transfer(reader, snapshot, context);

  // With retention, a series of empty backups would push out the real ones.
  if (context.events.progress().entries == 0) {
    base::throw_refused("there is nothing to back up", "--exclude leaves out all that was named");
  }
  repository.claim_for({});
  return snapshot.publish(
      base::Record().add("label", options.label).add_each(source_paths_field, paths));
}

}  // namespace barge::backup

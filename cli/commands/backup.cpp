#include <fcntl.h>
#include <fmt/format.h>

#include "backup/capture/cluster_archive.h"
#include "backup/capture/cluster_snapshot.h"
#include "backup/capture/preview.h"
#include "backup/catalog/present.h"
#include "backup/files/file_backup.h"
#include "base/text.h"
#include "cli/commands/archive_io.h"
#include "cli/commands/commands.h"
#include "cli/commands/expiry.h"
#include "cli/interrupt.h"
#include "cli/options/cluster_options.h"
#include "cli/options/global_options.h"
#include "cli/options/repository_options.h"
#include "cli/runs/tracked_run.h"
#include "cli/units.h"
#include "repository/full_disk.h"

namespace barge::cli {
namespace {

struct BackupRequest {
  RepositoryOptions repository;
  std::string output;
  // `cluster.capture` also holds the options that apply to backups of plain directories too.
  ClusterOptions cluster;
  backup::Retention retention;

  std::vector<std::string> paths;
  // The paths after the first one in "--files A B".
  std::vector<std::string> more_paths;
  std::string directory;
  bool allow_running = false;
  bool is_dry_run = false;
  bool has_low_priority = true;
};

void check(const BackupRequest& request) {
  const auto refuse_if = [](bool is_wrong, const char* message, const char* hint) {
    if (is_wrong) base::throw_usage(message, hint);
  };
  const auto& capture = request.cluster.capture;
  const bool has_files = !request.paths.empty();
  const bool has_output = !request.output.empty();
  refuse_if(request.repository.is_given() == has_output, "give either --repo LOCATION or -o FILE",
            "a repository stores only what changed, and -o writes one archive");
  refuse_if(has_files && (has_output || request.cluster.is_given()),
            "--files cannot be combined with -o or with the options for a cluster",
            "'barge create' writes an archive of plain directories");
  refuse_if(!has_files && (!request.more_paths.empty() || !request.directory.empty() ||
                           request.allow_running),
            "a DIR, -C and --allow-running need --files",
            "name a cluster's directory with -D DIR, and plain directories with --files DIR...");
  refuse_if(has_output && (capture.trusts_timestamps || capture.adopts || capture.reserve_bytes ||
                           !request.retention.is_empty()),
            "--trust-timestamps, --adopt, --reserve and the --keep options need --repo",
            "these options do not apply to a single archive written with -o");
  refuse_if(capture.streams && (!capture.data_directory.empty() || !request.cluster.hosts.empty()),
            "--stream cannot be combined with -D or --via",
            "the server sends its files to this host: name the server with -d or -h");
  refuse_if(capture.label.size() > backup::longest_label_bytes, "--label has more than 1,024 bytes",
            "");
  check_retention(request.retention);
}

// Returns the identity of the repository's directory, if the repository is on this host.
std::vector<base::FileIdentity> repository_identity(const RepositoryOptions& repository) {
  const auto path = repository.local_path();
  const auto self = path ? base::identity_at(AT_FDCWD, *path) : std::nullopt;
  return self ? std::vector{*self} : std::vector<base::FileIdentity>();
}

backup::FileBackupOptions file_options_of(const BackupRequest& request) {
  const auto& shared = request.cluster.capture;
  backup::FileBackupOptions files;
  files.read.paths = request.paths;
  files.read.paths.insert(files.read.paths.end(), request.more_paths.begin(),
                          request.more_paths.end());
  if (!request.directory.empty()) files.read.directory = request.directory;
  files.read.exclusions.patterns = shared.exclusions;
  files.read.skipped_files = repository_identity(request.repository);
  files.snapshot.reserve_bytes = shared.reserve_bytes;
  files.label = shared.label;
  files.trusts_timestamps = shared.trusts_timestamps && !shared.reads_all;
  files.wait = shared.wait;
  if (request.allow_running) files.running_cluster = backup::RunningCluster::allow;
  return files;
}

void report_cluster(const backup::ClusterRecord& record, Invocation& invocation) {
  invocation.result.append(describe(record));
  if (record.lacking_files.empty()) return;
  invocation.console.tell(fmt::format(
      "the role may not read the cluster's {}, so a restore gets a minimal configuration. To "
      "include it, let the role log in with SQL, and grant it pg_read_all_settings, "
      "pg_read_server_files, and EXECUTE on pg_read_binary_file(text) and pg_ls_dir(text)",
      fmt::join(record.lacking_files, " and ")));
}

repository::Backup store_cluster(const BackupRequest& request,
                                 const repository::Repository& repository, Invocation& invocation,
                                 TrackedRun& run) {
  const auto& capture = request.cluster.capture;
  const auto via = request.cluster.via(invocation);
  const auto [made, journal] =
      via ? back_up_via(*via, capture, repository, invocation.context())
          : back_up_to_repository(capture, repository, repository_identity(request.repository),
                                  invocation.context());
  report_cluster(base::from_record<backup::ClusterRecord>(made.details), invocation);
  if (const auto remark = backup::explain_if_passed_over(journal, made.id, invocation.cancellation);
      !remark.empty()) {
    invocation.console.tell(remark);
    run.record().is_passed_over = true;
    run.set_unsolved(
        base::Error(base::ErrorKind::failed,
                    fmt::format("the backup {} is complete, but {}", made.id, remark)));
  }
  return made;
}

void store(const BackupRequest& request, Invocation& invocation, TrackedRun& run) {
  const InterruptHandler interrupts(invocation);
  request.cluster.via(invocation);  // Reports a bad --via before the repository is opened.
  const auto repository = run.open(request.repository);
  run.expect_success();
  const bool is_cluster = request.paths.empty();
  const auto made = repository::writing_to(repository, is_cluster, [&] {
    return is_cluster ? store_cluster(request, repository, invocation, run)
                      : back_up_files(repository, file_options_of(request), invocation.context());
  });
  invocation.result.text("id", made.id).number("bytes_stored", made.stored_bytes);
  run.record().backup = made.id;
  run.record().stored_bytes = made.stored_bytes;
  invocation.summary_verb = "made the backup " + made.id + " of";
  if (request.retention.is_empty()) return;
  if (request.cluster.capture.adopts)
    return invocation.console.note(
        "nothing expires in a run with --adopt, so that the adoption can be undone");
  try {
    const backup::ExpireOptions expiry{.policy = request.retention,
                                       .wait = request.cluster.capture.wait};
    run.record().freed_bytes = run_expiry(repository, expiry, invocation).bytes;
  } catch (const base::Error& error) {
    run.fail();
    throw base::Error(error.kind(),
                      "the backup " + made.id +
                          " is complete, but expiring old backups has failed: " + error.what(),
                      error.hint());
  }
}

void write_archive(const BackupRequest& request, Invocation& invocation, TrackedRun& run) {
  const auto& capture = request.cluster.capture;
  const auto via = request.cluster.via(invocation);
  run.begin(request.output);
  run.expect_success();
  ArchiveOutput output(request.output, invocation);
  output.give_to_owner_of_directory();
  std::optional<InterruptHandler> interrupts;
  if (!output.needs_no_cleanup()) interrupts.emplace(invocation);
  const auto record =
      via ? back_up_via(*via, capture, output, invocation.context())
          : back_up_to_archive(capture, output, output.files(), invocation.context());
  output.commit();
  report_cluster(record, invocation);
  run.record().stored_bytes = invocation.console.progress().archive_bytes;
  invocation.result.number("bytes_stored", run.record().stored_bytes);
  invocation.summary_verb = "backed up";
}

backup::BackupPreview make_preview(const BackupRequest& request, Invocation& invocation) {
  const auto& capture = request.cluster.capture;
  const auto via = request.cluster.via(invocation);
  const auto repository =
      request.output.empty() ? std::optional(request.repository.open(invocation)) : std::nullopt;
  if (!request.paths.empty())
    return preview_backup(file_options_of(request), repository.value(), invocation.context());
  if (!repository && request.output != "-") {
    const ArchiveOutput uncommitted(request.output, invocation);
  }
  const auto* const target = repository ? &*repository : nullptr;
  return via ? preview_via(*via, capture, target, invocation.context())
             : preview_backup(capture, target,
                              repository ? repository_identity(request.repository)
                                         : std::vector<base::FileIdentity>(),
                              invocation.context());
}

void report_preview(const BackupRequest& request, Invocation& invocation) {
  const auto preview = make_preview(request, invocation);
  invocation.console.stop_progress();
  invocation.console.progress().files = preview.files;
  invocation.console.progress().bytes = preview.bytes;
  invocation.result.boolean("dry_run", true).number("bytes_to_read", preview.bytes_to_read);
  if (const auto& record = preview.record) {
    invocation.result.text("kind", name_of(record->kind)).append(describe_reading_as_json(*record));
    invocation.print(fmt::format("The {} cluster of PostgreSQL {} can be backed up, {}.\n",
                                 name_of(record->kind), record->major_version,
                                 base::escape(backup::describe_reading(*record))));
  }
  invocation.print(preview.files == 0
                       ? "The size is not known yet.\n"
                       : fmt::format("A backup would read {} of {}, in {}.\n",
                                     format_size(preview.bytes_to_read), format_size(preview.bytes),
                                     format_count(preview.files, "file")));
  if (!preview.room_bytes) return;
  invocation.result.number("bytes_free", *preview.room_bytes);
  invocation.print(fmt::format("The repository has {} free beyond its reserve.\n",
                               format_size(*preview.room_bytes)));
  // Otherwise most of what is read is stored already.
  const bool stores_it_all = preview.is_first || (preview.record && preview.record->is_guided);
  if (stores_it_all && preview.bytes_to_read > *preview.room_bytes)
    invocation.console.warn("the backup fits into the repository only if it compresses well enough",
                            "make more room");
}

Action declare_backup_options(Options& options) {
  const auto request = std::make_shared<BackupRequest>();
  auto& shared = request->cluster.capture;
  request->repository.declare(options);
  options.text("-o,--output", "FILE", request->output, "Write one archive to FILE, HOST:FILE or -");
  request->cluster.declare(options);
  options.repeated("--files", "DIR", request->paths, "Back up plain directories");
  options.operands("DIR", request->more_paths, "More directories for --files");
  options.text("-C,--directory", "DIR", request->directory,
               "Resolve the paths of --files relative to DIR");
  options.flag("--allow-running", request->allow_running,
               "With --files, do not refuse a running PostgreSQL cluster");
  options.repeated("--exclude", "PATTERN", shared.exclusions,
                   "Skip paths that match, as tar does; may be repeated");
  options.text("--label", "TEXT", shared.label, "Store TEXT as the backup's label");
  options.flag("--read-all", shared.reads_all, "Read and check every page, whatever the WAL says");
  options.flag("--trust-timestamps", shared.trusts_timestamps,
               "Do not read files whose inode, size and times are unchanged");
  options.flag("-n,--dry-run", request->is_dry_run,
               "Check the connection, the rights and the space, and say what would be read");
  declare_priority(options, request->has_low_priority);
  declare_wait(options, shared.wait);
  declare_reserve(options, shared.reserve_bytes);
  declare_retention(options, request->retention);
  return track_runs(options, [request](Invocation& invocation, TrackedRun& run) {
    check(*request);
    invocation.has_low_priority = request->has_low_priority;
    invocation.console.start_progress(request->is_dry_run ? "checking" : "backing up");
    if (request->is_dry_run) return report_preview(*request, invocation);
    (request->output.empty() ? store : write_archive)(*request, invocation, run);
    invocation.result.number("bytes_read", invocation.console.progress().bytes.load());
  });
}

}  // namespace

Command backup_command() {
  return {"backup",
          "Make a complete backup that stores only what changed",
          {"barge backup --repo /srv/backups/main --keep-daily 7 --keep-wal 3d",
           "barge backup --repo /srv/backups/main --via db1 --via db2 --prefer standby",
           "barge backup --repo /srv/backups/main --stream -h db1 -U backup",
           "ssh db1 barge backup -o - | barge restore -i - -D /srv/clone",
           "barge backup --repo vault:/srv/backups/etc --files /etc /usr/local/etc"},
          declare_backup_options};
}

}  // namespace barge::cli

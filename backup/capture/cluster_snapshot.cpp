#include "backup/capture/cluster_snapshot.h"

#include <fmt/core.h>

#include <algorithm>

#include "backup/capture/cluster_archive.h"
#include "backup/capture/page_checker.h"
#include "backup/capture/source_wal.h"
#include "backup/catalog/history_gate.h"
#include "repository/lock.h"
#include "repository/snapshot/snapshot_reader.h"
#include "repository/snapshot/snapshot_writer.h"
#include "walstream/segments/copy_mark.h"

namespace barge::backup {
namespace {

class SnapshotSink : public ClusterSink {
 public:
  SnapshotSink(repository::SnapshotWriter& snapshot, bool trusts_timestamps) : snapshot_(snapshot) {
    const auto& backups = snapshot.journal().backups();
    if (!backups.empty())
      damaged_files_ = base::from_record<ClusterRecord>(backups.back().details).damaged_files;
    trusts_timestamps_ = trusts_timestamps && damaged_files_.size() < most_damaged_files;
  }

  archive::BatchSink& begin_section(const std::string& name) override {
    snapshot_.begin_section(name);
    return snapshot_;
  }

  archive::ChangeFinder change_finder() override {
    if (!trusts_timestamps_) return {};
    // A file with checksum failures is always read again, or this backup would appear valid.
    return [this, find_changes = snapshot_.change_finder()](const archive::Entry& entry) {
      return find_changes && std::ranges::count(damaged_files_, entry.path.text()) == 0
                 ? find_changes(entry)
                 : std::nullopt;
    };
  }

 private:
  repository::SnapshotWriter& snapshot_;
  std::vector<std::string> damaged_files_;
  bool trusts_timestamps_ = false;
};

}  // namespace

repository::Backup back_up_to_repository(const CaptureOptions& options,
                                         const repository::Repository& repository,
                                         std::vector<base::FileIdentity> own_files,
                                         const engine::Context& context) {
  const auto lock = lock_repository(repository, "backup", options.wait, context.cancellation);
  Source source(options, context.cancellation);
  auto& record = source.record;
  if (!options.adopts && !walstream::is_copy_adopted(repository, source.salvage_mark))
    refuse_salvaged_cluster(source, "run 'barge backup --adopt' on it once");
  HistoryGate gate(context.cancellation);
  // The server is admitted before the capture, so that a WAL receiver that is waiting for the
  // adoption receives the WAL from the start of the backup on.
  gate.admit(repository, describe_writer(source), options.adopts);
  if (options.adopts) walstream::adopt_copy(repository, source.salvage_mark);

  const auto timeline = std::max(source.control.timeline, source.control.min_recovery_timeline);
  repository::SnapshotWriter snapshot(
      repository,
      {.lineage = fmt::format("{} {}", name_of(record.kind), number_of(timeline)),
       .reserve_bytes = options.reserve_bytes},
      context);
  SnapshotSink sink(snapshot, options.trusts_timestamps);
  sink.own_files = std::move(own_files);
  sink.keeps_secrets = repository.is_encrypted();
  capture(source, options, sink, context);
  // The check is repeated because another server may have written to the repository meanwhile.
  const auto writer = describe_writer(source);
  record.generation = gate.admit(repository, writer, false).generation.id;
  record.copy_mark = source.copy_mark;
  describe_wal(writer, repository.hash_seed(), record);
  record.next_xid = postgres::read_control_file(record.data_directory).next_xid;
  return snapshot.publish(base::to_record(record));
}

void export_cluster(const repository::Repository& repository, const repository::Snapshot& snapshot,
                    const ClusterRecord& record, base::Output& output,
                    const engine::Context& context) {
  archive::Metadata metadata;
  for_each_entry(repository, snapshot, section::control,
                 [&](const archive::Entry& entry) { metadata = entry.metadata; });
  ClusterArchive archive(output, std::move(metadata), context);
  auto plain = record;
  plain.secret_files.clear();
  archive.begin(plain);
  for (const auto& name : snapshot.section_names()) {
    repository::SnapshotReader reader(repository, snapshot, {name});
    reader.skip_if([&](const archive::Entry& entry) {
      return std::ranges::count(record.secret_files, entry.path.text()) > 0;
    });
    transfer(reader, archive.begin_section(name), context);
  }
  archive.end(record);
}

}  // namespace barge::backup

#include "backup/capture/cluster_snapshot.h"

#include <fmt/core.h>

#include <algorithm>

#include "backup/capture/cluster_archive.h"
#include "backup/capture/page_checker.h"
#include "backup/capture/source_wal.h"
#include "backup/capture/wal_guide.h"
#include "backup/catalog/history_gate.h"
#include "repository/lock.h"
#include "repository/snapshot/snapshot_reader.h"
#include "repository/snapshot/snapshot_writer.h"
#include "transport/store/ask_ahead.h"
#include "walstream/segments/copy_mark.h"

namespace barge::backup {
namespace {

class SnapshotSink : public ClusterSink {
 public:
  SnapshotSink(repository::SnapshotWriter& snapshot, Source& source, const CaptureOptions& options,
               walstream::Generation generation, const engine::Context& context)
      : snapshot_(snapshot),
        source_(source),
        options_(options),
        generation_(std::move(generation)),
        context_(context) {
    prefers_path_order = true;
    snapshot.watch_differences(
        [this](const archive::Entry& entry, std::uint64_t offset, base::Bytes block) {
          guide().judge_difference(section_, entry, offset, block);
        });
  }

  WalGuide& guide() { return guide_.value(); }

  void prepare() override {
    guide_.emplace(source_, options_, snapshot_.reusable(), generation_, context_);
    context_.events.note(describe_reading(source_.record));
  }

  archive::BatchSink& begin_section(const std::string& name) override {
    section_ = name;
    // The sections that follow the end of the stream are generated in order.
    const bool is_streamed = source_.stream && source_.record.stop == postgres::Lsn{};
    snapshot_.begin_section(
        name, is_streamed ? repository::IndexOrder::by_path : repository::IndexOrder::as_written);
    return snapshot_;
  }

  archive::ChangeFinder change_finder() override { return guide().change_finder(section_); }

 private:
  repository::SnapshotWriter& snapshot_;
  Source& source_;
  const CaptureOptions& options_;
  walstream::Generation generation_;
  const engine::Context& context_;
  std::optional<WalGuide> guide_;
  std::string section_;
};

// Returns nothing, and publishes nothing, if the WAL has turned out to be no safe guide.
std::optional<PublishedBackup> try_backup(const CaptureOptions& options,
                                          repository::Journal& journal,
                                          const std::vector<base::FileIdentity>& own_files,
                                          const std::string& read_all_reason,
                                          const engine::Context& context) {
  const auto& repository = journal.repository();
  Source source(options, context.cancellation);
  auto& record = source.record;
  record.read_all_reason = read_all_reason;
  require_adopted_if_salvaged(source, options, repository);
  HistoryGate gate(context.cancellation);
  // The server is admitted before the capture, so that a WAL receiver that is waiting for the
  // adoption receives the WAL from the start of the backup on.
  const auto admission =
      gate.admit(journal, describe_writer(source), options.adopts && read_all_reason.empty());
  if (options.adopts) walstream::adopt_copy(repository, source.salvage_mark);
  repository::SnapshotWriter snapshot(
      repository,
      {.lineage = source.lineage(), .reserve_bytes = options.reserve_bytes, .journal = &journal},
      context);
  SnapshotSink sink(snapshot, source, options, admission.generation, context);
  sink.own_files = own_files;
  sink.keeps_secrets = repository.is_encrypted();
  capture(source, options, sink, context);
  if (const auto page = sink.guide().find_unexplained()) {
    context.events.warn(
        fmt::format(
            "block {} of {} has changed since the previous backup, though the WAL does not name it",
            page->block, base::quote(page->path)),
        "this backup now reads everything. Check the disk, and whether anything but the server "
        "writes to its files. Keep the earlier backups");
    return std::nullopt;
  }
  source.pages.value().report(record, context.events);
  if (source.stream) {
    // A stream shows the mark only now.
    require_adopted_if_salvaged(source, options, repository);
    if (options.adopts) walstream::adopt_copy(repository, source.salvage_mark);
  }
  // The check is repeated because another server may have written to the repository meanwhile.
  const auto writer = describe_writer(source);
  record.generation = gate.admit(journal, writer, false).generation.id;
  record.copy_mark = source.copy_mark;
  describe_wal(writer, repository.hash_seed(), record);
  // The commits of a standby have the times of its primary's clock.
  if (source.stream) record.stop_time = std::max(record.stop_time, record.last_commit);
  record.may_lag = !record.is_of_primary() && !source.has_followed_upstream();
  record.next_xid = source.control.next_xid;
  return PublishedBackup{snapshot.publish(base::to_record(record)), snapshot.journal()};
}

}  // namespace

std::string describe_reading(const ClusterRecord& record) {
  return record.is_guided ? "reading the pages that the WAL names, and a share of the rest"
                          : "reading everything, because " + record.read_all_reason;
}

PublishedBackup back_up_to_repository(const CaptureOptions& options,
                                      const repository::Repository& repository,
                                      const std::vector<base::FileIdentity>& own_files,
                                      const engine::Context& context) {
  auto reading = transport::ask_ahead(repository.store(), [&] {
    repository::Journal journal(repository);
    // The repository remembers the subject.
    repository.subject([&]() -> const repository::Journal& { return journal; });
    return journal;
  });
  const auto lock = lock_repository(repository, "backup", options.wait, context.cancellation);
  auto journal = reading.get();
  if (auto backup = try_backup(options, journal, own_files, "", context)) return std::move(*backup);
  context.events.progress().entries = context.events.progress().files = 0;
  return try_backup(options, journal, own_files, "a page had changed without WAL", context).value();
}

void export_cluster(const repository::Repository& repository, const repository::Snapshot& snapshot,
                    const ClusterRecord& record, base::Output& output,
                    const engine::Context& context) {
  archive::Metadata metadata;
  for_each_entry(repository, snapshot, section::control,
                 [&](const archive::Entry& entry) { metadata = entry.metadata; });
  ClusterArchive archive(output, metadata, context);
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

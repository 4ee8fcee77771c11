#include "backup/capture/preview.h"

#include <utility>

#include "archive/tree/transfer.h"
#include "archive/tree/tree_reader.h"
#include "backup/capture/local_files.h"
#include "backup/capture/source_wal.h"
#include "backup/capture/wal_guide.h"
#include "backup/catalog/history_gate.h"
#include "backup/files/empty_source.h"
#include "repository/declared_writer.h"
#include "repository/snapshot/uploads.h"

namespace barge::backup {
namespace {

// Counts what a finder would have a reader read, and has it read nothing.
class CountingSink : public ClusterSink, public archive::BatchSink {
 public:
  explicit CountingSink(BackupPreview& preview) : preview_(preview) {}

  std::function<archive::ChangeFinder(const std::string& section)> make_finder;

  archive::BatchSink& begin_section(const std::string& name) override {
    section_ = name;
    return *this;
  }

  archive::ChangeFinder change_finder() override {
    return
        [this, find = make_finder ? make_finder(section_) : nullptr](const archive::Entry& entry) {
          archive::Entry wanted;
          wanted.extents = find ? find(entry) : std::nullopt;
          preview_.bytes += archive::ContentCursor(entry).remaining_bytes();
          preview_.bytes_to_read +=
              archive::ContentCursor(wanted.extents ? wanted : entry).remaining_bytes();
          return archive::ChangedRanges(std::in_place);
        };
  }

  std::unique_ptr<Job> accept(archive::Batch batch) override {
    for (const auto& piece : batch.pieces)
      if (piece.first && piece.entry->type == archive::EntryType::file) ++preview_.files;
    return nullptr;
  }

 private:
  BackupPreview& preview_;
  std::string section_;
};

void check_repository(const repository::Repository& repository,
                      std::optional<std::uint64_t> reserve_bytes, BackupPreview& preview) {
  repository.require_current_key();
  preview.room_bytes = require_room(repository, reserve_bytes, 0);
  take_journal_turn(repository);
  // An upload that is not committed leaves no trace.
  repository.store().put(transport::ObjectName("nothing"))->write(base::as_bytes("nothing"));
}

// Finds the end of the last record that the server has flushed.
postgres::Lsn find_present_end(Source& source) {
  const auto server = describe_writer(source);
  const auto start = server.segment_size().start_of(server.end() - 1);
  return start + server.read(start).size();
}

}  // namespace

void declare_fields(BackupPreview& preview, base::Fields& field) {
  field("record", preview.record);
  field("files", preview.files);
  field("bytes", preview.bytes);
  field("bytes_to_read", preview.bytes_to_read);
  field.flagged("has_room", "room", preview.room_bytes);
  field("first", preview.is_first);
}

BackupPreview preview_backup(const CaptureOptions& options,
                             const repository::Repository* repository,
                             std::vector<base::FileIdentity> own_files,
                             const engine::Context& context) {
  BackupPreview preview;
  Source source(options, context.cancellation);
  auto& record = source.record;
  if (source.session) require_own_directory(source, source.session->hold_wal());
  if (source.stream) source.wal->hold_wal();
  CountingSink sink(preview);
  sink.own_files = std::move(own_files);
  std::optional<repository::ReusableObjects> reusable;
  std::optional<WalGuide> guide;
  if (repository == nullptr) {
    if (!source.salvage_mark.empty()) refuse_salvaged_cluster(source, "remove that file");
    record.read_all_reason = "an archive holds all files";
  } else {
    check_repository(*repository, options.reserve_bytes, preview);
    require_adopted_if_salvaged(source, options, *repository);
    const auto generation = options.adopts ? walstream::Generation()
                                           : check_admission(*repository, describe_writer(source),
                                                             context.cancellation);
    if (options.adopts) record.read_all_reason = "the server is to be adopted";
    if (source.session) record.start = find_present_end(source);
    reusable.emplace(*repository, repository::Journal(*repository),
                     std::vector<repository::Snapshot>());
    preview.is_first = reusable->parent() == nullptr;
    guide.emplace(source, options, *reusable, generation, context);
    sink.keeps_secrets = repository->is_encrypted();
    sink.make_finder = [&](const std::string& section) { return guide->change_finder(section); };
  }
  if (!source.stream) {
    read_local_files(source, options, sink, context);
  } else if (!preview.is_first) {
    preview.files = reusable.value().parent_record().files;
    preview.bytes = preview.bytes_to_read = reusable->parent_record().bytes;
  }
  preview.record = record;
  return preview;
}

BackupPreview preview_backup(FileBackupOptions options, const repository::Repository& repository,
                             const engine::Context& context) {
  BackupPreview preview;
  if (repository.subject()) repository.claim_for({});
  check_repository(repository, options.snapshot.reserve_bytes, preview);
  ClusterGuard guard(options.read, options.running_cluster, context.events);
  const repository::Journal journal(repository);
  refuse_emptied_paths(options.read, repository, journal);
  repository::ReusableObjects reusable(repository, journal, {});
  preview.is_first = reusable.parent() == nullptr;
  CountingSink sink(preview);
  if (options.trusts_timestamps)
    sink.make_finder = [&](const std::string& /*section*/) {
      return find_changes(reusable, files_section,
                          trust_timestamps(reusable, options.snapshot.lineage));
    };
  options.read.policy = &guard;
  options.read.find_changes = sink.change_finder();
  archive::TreeReader reader(std::move(options.read), context);
  auto counting = context.for_side_work(context.events);
  counting.jobs = reader.jobs();
  archive::transfer(reader, sink, counting);
  return preview;
}

}  // namespace barge::backup

#include "cli/commands/backup_input.h"

#include "backup/catalog/present.h"
#include "backup/health/restore_check.h"
#include "repository/repair/lost_records.h"

namespace barge::cli {

namespace {

// The files of a backup can be read even if its record is lost. `id` must be the whole id.
bool has_only_snapshot(const repository::Repository& repository, const repository::Journal& journal,
                       const std::string& id) {
  return journal.state().find(id) == nullptr && repository::time_in_backup_id(id) != base::Time() &&
         !repository.has_former_key() && repository::list_snapshots(repository).contains(id) &&
         !journal.is_gone(repository::snapshot_name(id).text());
}

}  // namespace

repository::Journal read_journal(const repository::Repository& repository, Invocation& invocation) {
  repository::Journal journal(repository);
  look_for_lost_records(repository, journal);
  if (journal.has_lost_records()) {
    invocation.console.warn("the journal of " + base::quote(repository.location()) +
                                " has lost records, so a backup may be missing",
                            "run 'barge repair'");
  }
  return journal;
}

BackupInput::BackupInput(const BackupChoice& choice, Invocation& invocation,
                         repository::Content content)
    : invocation_(invocation),
      content_(content),
      repository_(choice.repository.open_to_restore(invocation, is_backup_id(choice.id))) {
  if (content == repository::Content::read) repository_.require_content_key();
  auto journal = read_journal(repository_, invocation);
  const bool is_unlisted = has_only_snapshot(repository_, journal, choice.id);
  if (is_unlisted)
    invocation.console.warn("the journal has no record of that backup", "run 'barge repair'");
  backup_ = is_unlisted
                ? repository::Backup{choice.id}
                : backup::find_backup(repository_, journal, choice.id, invocation.cancellation);
  invocation.result.text("id", backup_.id);
  if (content == repository::Content::read && !is_unlisted) {
    // The note that pinning has failed must be printed even when standard error is a log file.
    invocation.console.always_show_notes();
    pin_.emplace(std::move(journal), backup_.id, invocation.context());
  }
  snapshot_ = repository::reading_backup(
      backup_.id, [&] { return repository::Snapshot::load(repository_, backup_.id); });
}

void BackupInput::transfer_to(archive::BatchSink& sink, const std::vector<std::string>& paths,
                              archive::Losses* losses) {
  archive::Selection selection(paths);
  repository::SnapshotReader reader(repository_, snapshot_, snapshot_.section_names(), &selection,
                                    content_);
  reader.salvage_into(losses);
  repository::reading_backup(
      backup_.id, [&] { archive::transfer(reader, sink, invocation_.context(), &selection); });
  if (losses != nullptr) backup::record_losses(repository_, backup_.id, *losses);
  if (losses == nullptr || losses->list().empty()) selection.check_satisfied();
}

}  // namespace barge::cli

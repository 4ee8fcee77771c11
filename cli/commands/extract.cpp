#include <filesystem>
#include <optional>

#include "archive/tree/tree_writer.h"
#include "cli/commands/archive_io.h"
#include "cli/commands/backup_input.h"
#include "cli/commands/commands.h"
#include "cli/interrupt.h"
#include "cli/output/loss_report.h"

namespace barge::cli {
namespace {

// For an incremental archive, tar -G renames and deletes files until a directory holds only what
// the archive lists. barge deletes nothing, so its result is the same only if the directory was
// empty.
class IncrementalGuard {
 public:
  explicit IncrementalGuard(const ExtractRequest& request)
      : destination_(request.write.directory), selection_(request.paths) {}

  void operator()(const archive::RelativePath& directory) {
    if (!selection_.contains(directory)) return;
    if (first_ == directory) refuse("holds several incremental levels");
    if (!first_) first_ = directory;
    const auto path = (destination_ / directory.text()).lexically_normal();
    if (std::filesystem::is_directory(path) && !std::filesystem::is_empty(path))
      refuse("may delete or rename what is in " + base::quote(path.native()));
  }

 private:
  [[noreturn]] static void refuse(const std::string& reason) {
    base::throw_failure("this is an incremental archive of GNU tar, which " + reason,
                        "apply it with 'tar -x --incremental', or name the files to extract");
  }

  std::filesystem::path destination_;
  archive::Selection selection_;
  std::optional<archive::RelativePath> first_;
};

void unpack(const ExtractRequest& request, const archive::Losses& losses, Invocation& invocation,
            const std::function<void(archive::BatchSink&)>& transfer_to) {
  const InterruptHandler interrupts(invocation);
  archive::TreeWriter writer(request.write, invocation.context());
  invocation.console.start_progress("extracting");
  transfer_to(writer);
  invocation.summary_verb = "extracted";
  if (!request.is_salvage) return;
  invocation.console.show_all_warnings();
  const auto lost = losses.list();
  for (const auto& loss : lost) invocation.console.warn(describe(loss), "");
  conclude_salvage(lost, "", invocation);
}

void extract_backup(const BackupChoice& choice, const ExtractRequest& request,
                    Invocation& invocation) {
  BackupInput input(choice, invocation);
  archive::Losses losses;
  unpack(request, losses, invocation, [&](auto& writer) {
    input.transfer_to(writer, request.paths, request.is_salvage ? &losses : nullptr);
  });
}

Action declare_extract_options(Options& options) {
  const auto choice = std::make_shared<BackupChoice>();
  const auto request = std::make_shared<ExtractRequest>();
  auto& write = request->write;
  options.operands("PATH", request->paths, "Extract only these paths and everything below them");
  options.text("-C,--directory", "DIR", write.directory, "Extract into DIR, creating it if needed");
  declare_input(options, request->input);
  choice->declare(options);
  options.flag("--overwrite", write.overwrite, "Replace files that exist");
  declare_salvage(options, request->is_salvage);
  declare_ownership(options, write.ignore_permissions, write.ignore_owners, write.numeric_owners);
  return [request, choice](Invocation& invocation) {
    if (choice->is_chosen_instead_of(request->input)) {
      extract_backup(*choice, *request, invocation);
    } else {
      extract(*request, invocation);
    }
  };
}

}  // namespace

void declare_ownership(Options& options, bool& ignore_permissions, bool& ignore_owners,
                       bool& numeric_owners) {
  options.flag("--ignore-perms", ignore_permissions,
               "Ignore the stored permissions, and apply the umask");
  options.flag("--ignore-owners", ignore_owners, "Make the user who writes the files their owner");
  options.flag("--numeric-owner", numeric_owners, "Match owners by number, not by name");
}

void extract(const ExtractRequest& request, Invocation& invocation) {
  archive::Losses losses;
  ArchiveInput input(request.input, request.paths, invocation, IncrementalGuard(request),
                     request.is_salvage ? &losses : nullptr);
  unpack(request, losses, invocation, [&](auto& writer) { input.transfer_to(writer); });
}

Command extract_command() {
  return {"extract",
          "Unpack an archive or a backup into a directory",
          {"ssh db1 barge create -C /var/lib/postgresql/15 main | barge extract -C /srv/clone",
           "barge extract -i main.tar.zst -C /tmp/one main/postgresql.auto.conf",
           "barge extract --repo /srv/backups/etc -C /tmp/one etc/hosts"},
          declare_extract_options};
}

}  // namespace barge::cli

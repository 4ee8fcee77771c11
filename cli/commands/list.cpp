#include <csignal>

#include "cli/commands/archive_io.h"
#include "cli/commands/backup_input.h"
#include "cli/commands/commands.h"
#include "cli/output/backup_listing.h"
#include "cli/output/listing.h"

namespace barge::cli {
namespace {

struct ListRequest {
  std::string input = "-";
  BackupChoice backup;
  bool long_lines = false;
  bool null_terminated = false;
};

void list_backups(const ListRequest& request, Invocation& invocation) {
  if (request.null_terminated)
    base::throw_usage("--null applies only to the files of one backup, chosen with --backup");
  const auto repository = request.backup.repository.open_to_restore(invocation, true);
  const auto journal = read_journal(repository, invocation);
  std::vector<JsonObject> backups;
  auto listed = journal.backups();
  for (auto& backup : listed) {
    backup.is_pinned = backup.is_pinned || journal.is_held_for_good(backup.id);
    backups.push_back(backup_as_json(backup));
  }
  invocation.result.objects("backups", backups);
  invocation.print(backups_as_table(listed));
  if (backups.empty()) invocation.console.note("the repository has no backup yet");
}

void list_entries(const ListRequest& request, auto&& input, Invocation& invocation) {
  // The listing already names every entry, so --verbose must not print the names again.
  invocation.console.set_verbosity(Verbosity::quiet);
  if (invocation.options.json) invocation.console.begin_json_array("entries");
  Listing listing(invocation.options.json                            ? ListStyle::json
                  : request.null_terminated                          ? ListStyle::null_terminated
                  : request.long_lines || invocation.options.verbose ? ListStyle::long_lines
                                                                     : ListStyle::names);
  input.transfer_to(listing);
}

void list(const ListRequest& request, Invocation& invocation) {
  if (request.null_terminated && (request.long_lines || invocation.options.json)) {
    base::throw_usage("--null cannot be combined with --long or --json");
  }
  // A reader such as head may close the pipe early. Exit silently then, as ls does.
  (void)std::signal(SIGPIPE, SIG_DFL);
  if (!request.backup.is_chosen_instead_of(request.input)) {
    list_entries(request, ArchiveInput(request.input, {}, invocation), invocation);
  } else if (request.backup.id.empty()) {
    list_backups(request, invocation);
  } else {
    list_entries(request, BackupInput(request.backup, invocation, repository::Content::skip),
                 invocation);
  }
}

Action declare_list_options(Options& options) {
  const auto request = std::make_shared<ListRequest>();
  declare_input(options, request->input);
  request->backup.declare(options, "List the files of this backup, or of 'latest'");
  options.flag("-l,--long", request->long_lines, "Show mode, owner, size and time too");
  options.flag("--null", request->null_terminated, "Print exact names, each followed by a NUL");
  return [request](Invocation& invocation) { list(*request, invocation); };
}

}  // namespace

Command list_command() {
  return {"list",
          "Print what an archive, a repository or a backup holds",
          {"barge list --long -i main.tar.zst", "barge list --repo /srv/backups/main",
           "barge list --json -i main.tar.zst | jq -r '.entries[].path'"},
          declare_list_options};
}

}  // namespace barge::cli

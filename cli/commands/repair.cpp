#include "backup/repair/repair.h"

#include "cli/commands/upkeep_commands.h"
#include "cli/interrupt.h"
#include "cli/options/key_file.h"
#include "cli/options/repository_options.h"
#include "cli/output/loss_report.h"
#include "cli/runs/tracked_run.h"
#include "repository/repair/vital_copies.h"

namespace barge::cli {
namespace {

struct RepairRequest {
  RepositoryOptions repository;
  SecondRepositoryOptions other;
  std::chrono::milliseconds wait{};
};

std::optional<repository::Repository> open_other(const SecondRepositoryOptions& other,
                                                 const std::optional<repository::Key>& own_key,
                                                 Invocation& invocation) {
  if (!other.repository.is_given()) return std::nullopt;
  const auto& location = other.repository.location;
  const auto store = other.open_store(invocation.options, invocation.reader_cancellation);
  auto key = read_key(other.key, invocation.cancellation);
  if (!key && repository::Repository::is_encrypted(store, location) == true) key = own_key;
  repository::Repository opened(store, location, key);
  opened.require_current_key();
  return opened;
}

void repair(const RepairRequest& request, Invocation& invocation, TrackedRun& run) {
  const InterruptHandler interrupts(invocation);
  const auto& location = request.repository.location;
  std::vector<std::string> rebuilt;
  const auto repository = run.open(request.repository, [&] {
    const std::shared_ptr store =
        request.repository.address(invocation.options.store)->open(invocation.store_cancellation);
    const auto key = read_key(invocation.options.key, invocation.cancellation);
    rebuilt = repository::rebuild_identity(store, location, key);
    invocation.repository.emplace(store, location, key).require_current_key();
    return invocation.repository.value();
  });
  const auto other = open_other(request.other, repository.key(), invocation);
  auto& console = invocation.console;
  console.always_show_notes();
  if (!repository.can_read_content())
    console.tell("a write-only key cannot verify content, so only known damage is repaired");
  console.start_progress("repairing");
  auto report =
      backup::repair(repository, other ? &*other : nullptr, request.wait, invocation.context());
  report.repaired.insert(rebuilt.begin(), rebuilt.end());
  report_repair(report, location, invocation);
  if (const auto healed = other ? record_healed_objects(*other) : std::nullopt)
    console.tell("in " + base::quote(other->location()) + ", " + *healed);
  if (!report.is_whole()) {
    throw base::Error(
        base::ErrorKind::damaged, base::quote(location) + " is still damaged",
        std::string(other ? "" : "name a second repository with --from, or ") +
            "take a backup and repair again. --salvage restores what is left of a backup, and "
            "'barge expire --backup ID' gives it up");
  }
  invocation.summary_verb =
      report.repaired.empty() ? "found nothing to repair in" : "checked and repaired";
}

Action declare_repair_options(Options& options) {
  const auto request = std::make_shared<RepairRequest>();
  request->repository.declare(options);
  request->other.declare(options, "from", "Take what is lost from this second repository");
  declare_wait(options, request->wait);
  return track_runs(options, [request](Invocation& invocation, TrackedRun& run) {
    repair(*request, invocation, run);
  });
}

}  // namespace

Command repair_command() {
  return {"repair",
          "Make a damaged repository whole",
          {"barge repair --repo /srv/backups/main",
           "barge repair --repo /srv/backups/main --from s3://backups/main --from-key-file "
           "offsite.key"},
          declare_repair_options};
}

}  // namespace barge::cli

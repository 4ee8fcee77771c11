#include <fmt/format.h>

#include <span>

#include <charconv>
#include "backup/health/audit.h"
#include "base/text.h"
#include "cli/commands/archive_io.h"
#include "cli/commands/commands.h"
#include "cli/interrupt.h"
#include "cli/options/backup_choice.h"
#include "cli/options/global_options.h"
#include "cli/runs/tracked_run.h"
#include "cli/units.h"
#include "repository/snapshot/verification.h"

namespace barge::cli {
namespace {

constexpr std::size_t most_ids_shown = 20;

// If there are many backups, names only the newest ones.
std::string name_backups(std::span<const std::string> ids) {
  const auto shown = ids.last(std::min(ids.size(), most_ids_shown));
  return fmt::format(
      "{} {}{}", ids.size() == 1 ? "the backup" : "the backups", fmt::join(shown, ", "),
      shown.size() < ids.size() ? fmt::format(" and {} older", ids.size() - shown.size()) : "");
}

void report(const repository::Findings& findings, const std::string& location,
            Invocation& invocation) {
  const auto& lost = findings.verdict.damaged_backups;
  std::vector<JsonObject> objects;
  for (const auto& [name, problem, backups] : findings.objects) {
    invocation.console.warn(
        backups.empty() ? problem : problem + "; that affects " + name_backups(backups), "");
    objects.push_back(
        JsonObject().text("name", name).text("problem", problem).texts("backups", backups));
  }
  invocation.result.objects("damaged_objects", objects).texts("damaged_backups", lost);
  if (objects.empty() && lost.empty()) return;
  throw base::Error(
      base::ErrorKind::damaged,
      fmt::format(
          "{} has {}{}", base::quote(location), format_count(objects.size(), "damaged object"),
          lost.empty() ? "" : ", and " + name_backups(lost) + " cannot be restored in full"),
      lost.empty() ? "run 'barge repair'"
                   : "make a backup now, which stores the damaged data again from the source, and "
                     "run 'barge repair'");
}

// Verifies the chosen backup, or else the whole repository, and records the result in the journal.
// Warns of each damaged object, and then throws `damaged` if there was any.
void verify_repository(const BackupChoice& choice, repository::Depth depth, double share,
                       Invocation& invocation, TrackedRun& run) {
  const InterruptHandler interrupts(invocation);
  const auto repository = run.open(choice.repository);
  invocation.console.start_progress("verifying");
  const auto audit =
      backup::audit_repository(repository, choice.id, depth, invocation.context(), share);
  if (share < 1) invocation.result.boolean("last_sample", audit.is_last_sample);
  for (const auto& remark : audit.unlisted) invocation.console.tell(remark);
  invocation.result.number("backups_checked", audit.backups_checked);
  if (audit.refusal && !audit.findings.objects.empty())
    invocation.console.tell(fmt::format("a restore would be refused: {}", audit.refusal->what()));
  report(audit.findings, repository.location(), invocation);
  if (const auto& refusal = audit.refusal) {
    throw base::Error(base::ErrorKind::damaged,
                      fmt::format("a restore would be refused: {}", refusal->what()),
                      refusal->hint());
  }
  invocation.summary_verb = (share < 1 ? "verified a sample of " : "verified ") +
                            format_count(audit.backups_checked, "backup") + " of";
}

class Discard : public archive::BatchSink {
 public:
  std::unique_ptr<Job> accept(archive::Batch /*batch*/) override { return nullptr; }
};

// Accepts "5", "0.5" and "5%".
double parse_share(const std::string& text) {
  double percent = 0;
  const auto* const end = text.data() + text.size();
  const std::string_view rest(
      std::from_chars(text.data(), end, percent, std::chars_format::fixed).ptr, end);
  if (percent > 0 && percent <= 100 && base::is_one_of(rest, {"", "%", " %"})) return percent / 100;
  base::throw_usage(base::quote(text) + " is not a percentage above 0 and up to 100");
}

struct VerifyRequest {
  std::string input = "-";
  BackupChoice backup;
  bool quick = false;
  double share = 1;
  bool has_low_priority = true;
};

Action declare_verify_options(Options& options) {
  const auto request = std::make_shared<VerifyRequest>();
  declare_input(options, request->input);
  request->backup.declare(options, "Check only this backup (default: all)");
  options.flag("--quick", request->quick,
               "In a repository, check everything except file and WAL content");
  options.value(
      "--sample", "PERCENT",
      [request](const std::string& text) { request->share = parse_share(text); },
      "In a repository, read only the next PERCENT of the content");
  declare_priority(options, request->has_low_priority);
  return track_runs(options, [request](Invocation& invocation, TrackedRun& run) {
    invocation.has_low_priority = request->has_low_priority;
    if (request->share < 1 && (request->quick || !request->backup.id.empty()))
      base::throw_usage("--sample cannot be combined with --quick or --backup");
    if (request->backup.is_chosen_instead_of(request->input)) {
      verify_repository(request->backup,
                        request->quick ? repository::Depth::quick : repository::Depth::full,
                        request->share, invocation, run);
    } else if (request->quick || request->share < 1) {
      base::throw_usage(request->quick ? "--quick needs --repo" : "--sample needs --repo");
    } else {
      run.begin(request->input);
      verify(request->input, invocation);
    }
  });
}

}  // namespace

void verify(const std::string& input, Invocation& invocation) {
  ArchiveInput archive(input, {}, invocation);
  Discard nowhere;
  invocation.console.start_progress("verifying");
  archive.transfer_to(nowhere);
  invocation.summary_verb = "verified";
}

Command verify_command() {
  return {"verify",
          "Check an archive or a repository for damage",
          {"barge verify --repo /srv/backups/main", "barge verify -i main.tar.zst",
           "age -d -i key main.tar.zst.age | barge verify -i -"},
          declare_verify_options};
}

}  // namespace barge::cli

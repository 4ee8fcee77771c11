#include "cli/output/loss_report.h"

#include <fmt/format.h>

namespace barge::cli {
namespace {

JsonObject loss_as_json(const archive::Loss& loss) {
  JsonObject object;
  object.name("path", loss.path);
  if (loss.is_of_entries()) return object.name("last_path", loss.last_path);
  return object.number("offset", loss.range.offset).number("length", loss.range.length);
}

}  // namespace

void report_repair(const backup::RepairReport& report, const std::string& location,
                   Invocation& invocation) {
  auto& console = invocation.console;
  console.show_all_warnings();
  for (const auto& name : report.repaired)
    console.tell(fmt::format("repaired {} in {}", base::quote(name), base::quote(location)));
  for (const auto& name : report.given_up)
    console.tell("gave up the damaged " + base::quote(name) + ", which a restore can do without");
  const auto& journal = report.journal;
  for (const auto& id : journal.relisted)
    console.tell("the journal lists the backup " + id + " again");
  for (const auto& id : journal.delisted)
    console.tell("the backup " + id + " has no snapshot, and is taken to have expired");
  if (journal.had_lost_records || !journal.relisted.empty())
    console.tell("a pin that was set after the newest backup may be lost: check 'barge list'");
  std::vector<JsonObject> losses;
  for (const auto& [id, of_backup] : report.losses) {
    for (const auto& loss : of_backup) {
      console.warn(
          fmt::format("in the backup {} of {}, {}", id, base::quote(location), describe(loss)), "");
      losses.push_back(loss_as_json(loss).text("backup", id));
    }
  }
  for (const auto& problem : report.problems) console.warn(problem, "");
  invocation.result.texts("repaired", {report.repaired.begin(), report.repaired.end()})
      .texts("relisted_backups", journal.relisted)
      .objects("losses", losses);
}

void conclude_salvage(const std::vector<archive::Loss>& losses, const std::string& lost_wal,
                      Invocation& invocation) {
  std::vector<JsonObject> objects;
  objects.reserve(losses.size());
  for (const auto& loss : losses) objects.push_back(loss_as_json(loss));
  invocation.result.objects("losses", objects);
  if (!lost_wal.empty()) invocation.result.text("lost_wal", lost_wal);
  if (losses.empty() && lost_wal.empty()) return;
  throw base::Error(base::ErrorKind::damaged,
                    "everything that is intact has been saved, but the result is not complete",
                    "the warnings above say what it lacks");
}

}  // namespace barge::cli

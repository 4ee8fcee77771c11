#include "backup/catalog/present.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "backup/catalog/branches.h"

namespace barge::backup {
namespace {

// If all backups have one source and one timeline, no WAL needs to be listed.
bool has_one_source(const repository::Journal& journal) {
  const auto origin_of = [](const repository::Backup& backup) {
    const auto& details = backup.details;
    return std::tuple(details.number("stop_timeline"), details.text("host"),
                      details.text("data_directory"));
  };
  const auto& backups = journal.backups();
  return journal.state().adoptions.empty() && std::ranges::all_of(backups, [&](const auto& each) {
           return origin_of(each) == origin_of(backups.front());
         });
}

}  // namespace

bool is_of_present(const ClusterBackup& backup, const std::vector<TimelineHistory>& present) {
  return !backup.is_stray() && std::ranges::any_of(present, [&](const TimelineHistory& history) {
    return Catalog::leads_to(backup, history);
  });
}

const repository::Backup& find_backup(const repository::Repository& repository,
                                      const repository::Journal& journal, const std::string& id,
                                      const base::Cancellation& cancellation) {
  const auto& found = journal.find(id);
  if ((!id.empty() && id != "latest") || !ClusterRecord::is_in(found.details) ||
      has_one_source(journal))
    return found;
  const Catalog catalog(repository, journal, cancellation);
  const auto present = Branches(catalog).find_present();
  if (present.size() > 1) throw describe_conflict(catalog, present);
  for (const auto& each : catalog.backups() | std::views::reverse) {
    if (each.conflict == Conflict::open) throw describe_conflict(each);
    if (is_of_present(each, present)) return journal.find(each.backup.id);
  }
  base::throw_usage("no backup is of the cluster as it is now",
                    "take one, or name an earlier one: 'barge list' shows them");
}

std::string explain_if_passed_over(const repository::Journal& journal, const std::string& id,
                                   const base::Cancellation& cancellation) {
  if (has_one_source(journal)) return "";
  const Catalog catalog(journal.repository(), journal, cancellation);
  const auto present = Branches(catalog).find_present();
  const auto* backup = catalog.find(id);
  const char* const adopt_hint = "if this is the real server, run 'barge backup --adopt' on it";
  if (present.size() > 1)
    return fmt::format("{}; {}", describe_conflict(catalog, present).what(), adopt_hint);
  if (backup != nullptr && is_of_present(*backup, present)) return "";
  return fmt::format(
      "a default restore does not use this backup, since it follows timeline {} of "
      "generation {}; {}",
      present.empty() ? 1 : number_of(present.front().timeline()), catalog.generation().number,
      adopt_hint);
}

}  // namespace barge::backup

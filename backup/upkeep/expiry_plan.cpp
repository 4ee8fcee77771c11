#include "backup/upkeep/expiry_plan.h"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <algorithm>

namespace barge::backup {
namespace {

using archive::Backup;

struct Known {
  Backup backup;
  Standing standing = Standing::listed;
};

// One without a record has only its id to go by. It never counts as the newest.
void insert_unrecorded(std::vector<Known>& known, const std::string& id) {
  Backup backup{.id = id};
  (void)cctz::parse("%Y%m%d-%H%M%S", id.substr(0, 15), cctz::utc_time_zone(), &backup.started);
  backup.finished = backup.started;
  const auto end = known.empty() ? known.end() : known.end() - 1;
  known.insert(
      std::find_if(known.begin(), end, [&](const Known& other) { return other.backup.id > id; }),
      {backup, Standing::unrecorded});
}

std::vector<Known> gather(const archive::Journal& journal, const Stock& stock) {
  std::vector<Known> known;
  for (const auto& backup : journal.backups()) known.push_back({backup});
  for (const auto& [number, backups] : journal.state().unswept_backups) {
    for (const auto& backup : backups)
      if (stock.has(archive::snapshot_name(backup.id).text()))
        known.push_back({backup, Standing::expired});
  }
  std::ranges::sort(known, {}, [](const Known& each) { return each.backup.number; });
  std::set<std::string> recorded;
  for (const auto& each : known) recorded.insert(each.backup.id);
  for (const auto& id : stock.snapshots())
    if (!recorded.contains(id)) insert_unrecorded(known, id);
  return known;
}

Candidate describe(const Backup& backup, const archive::Journal& journal,
                   const std::optional<Catalog>& catalog,
                   const std::vector<postgres::TimelineHistory>& lines, base::Time now) {
  Candidate candidate{backup.id,
                      backup.started,
                      backup.finished,
                      backup.is_pinned,
                      journal.is_held(backup.id, now),
                      backup.is_damaged};
  if (!catalog || !ClusterRecord::is_in(backup.details)) return candidate;
  const ClusterBackup whole{backup, ClusterRecord::from(backup.details)};
  candidate.has_bad_pages = whole.record.checksum_failures > 0;
  if (catalog->is_abandoned(whole)) return candidate;
  candidate.end = whole.record.stop;
  for (const auto& line : lines)
    if (Catalog::leads_to(whole, line)) candidate.timelines.insert(line.timeline());
  return candidate;
}

std::string find_named(const std::vector<Known>& known, const archive::Journal& journal,
                       const std::string& given) {
  const auto is_named = [&](const Known& each) { return each.backup.id.starts_with(given); };
  if (std::ranges::count_if(known, is_named) == 1)
    return std::ranges::find_if(known, is_named)->backup.id;
  return journal.find(given).id;
}

}  // namespace

ExpiryPlan plan_expiry(const archive::Repository& repository, const archive::Journal& journal,
                       const Stock& stock, const ExpireOptions& options, base::Time now,
                       const base::Cancellation& cancellation) {
  std::optional<Catalog> catalog;
  if (repository.subject().value_or(archive::Subject()).is_cluster())
    catalog.emplace(repository, journal, cancellation);
  const auto activity = catalog ? find_activity(*catalog) : TimelineActivity();
  const auto lines = catalog ? catalog->lines() : std::vector<postgres::TimelineHistory>();
  const auto known = gather(journal, stock);
  const auto named = options.backup.empty() ? "" : find_named(known, journal, options.backup);

  ExpiryPlan plan;
  const auto rule_on = [&](const auto& counts) {
    std::vector<Candidate> candidates;
    for (const auto& each : known)
      if (counts(each)) candidates.push_back(describe(each.backup, journal, catalog, lines, now));
    auto rulings = apply_retention(options.policy, candidates, activity, now);
    plan.doubt = rulings.doubt;
    std::map<std::string, Ruling> by_id;
    for (std::size_t i = 0; i < candidates.size(); ++i)
      by_id[candidates[i].id] = std::move(rulings.each[i]);
    return by_id;
  };
  const auto is_listed = [](const Known& each) { return each.standing == Standing::listed; };
  if (auto rulings = named.empty() ? std::map<std::string, Ruling>() : rule_on(is_listed);
      rulings[named].is_protected) {
    throw base::Error(base::ErrorKind::usage, fmt::format("the backup {} cannot expire: {}", named,
                                                          rulings[named].reasons.front()));
  }
  // One that is not listed cannot be restored, so it must take no listed one's place.
  auto among_all = rule_on([&](const Known& each) { return each.backup.id != named; });
  auto among_listed =
      rule_on([&](const Known& each) { return each.backup.id != named && is_listed(each); });

  std::set<std::string> expiring;
  std::set<std::string> anchors;
  bool may_expire_wal = catalog && !options.policy.is_empty();
  for (const auto& each : known) {
    const auto& id = each.backup.id;
    auto ruling = (is_listed(each) ? among_listed : among_all)[id];
    if (ruling.keeps_wal) anchors.insert(id);
    may_expire_wal = may_expire_wal && (is_listed(each) || !ruling.keeps_wal);
    const bool expires = ruling.reasons.empty();
    if (expires) {
      expiring.insert(id);
      ruling.reasons = {id == named ? "--backup names it" : "no --keep option covers it"};
    }
    plan.fates.push_back({id, each.standing, expires, std::move(ruling.reasons)});
  }
  try {
    plan.objects = stock.garbage(expiring, cancellation);
  } catch (const base::Error& error) {
    // Or two unreadable snapshots would keep each other for good. A later run finds the packs.
    if (error.kind() != base::ErrorKind::damaged || named.empty()) throw;
    for (const auto& id : expiring) plan.objects.push_back({archive::snapshot_name(id).text()});
  }
  if (may_expire_wal) plan.wal = find_wal_garbage(*catalog, activity, anchors);
  return plan;
}

}  // namespace barge::backup

#include "backup/retention/expiry_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "backup/retention/branch_removal.h"
#include "backup/retention/series.h"

namespace barge::backup {
namespace {

using repository::Backup;

struct KnownBackup {
  Backup backup;
  JournalStatus journal_status = JournalStatus::listed;
};

// A backup without a record is dated by its id. It never counts as newer than all that have one.
void insert_unrecorded(std::vector<KnownBackup>& known, const std::string& id) {
  const auto started = repository::time_in_backup_id(id);
  const Backup backup{.id = id, .started = started, .finished = started};
  const bool has_record =
      !known.empty() && known.back().journal_status != JournalStatus::unrecorded;
  const auto end = has_record ? known.end() - 1 : known.end();
  known.insert(std::find_if(known.begin(), end,
                            [&](const KnownBackup& other) { return other.backup.id > id; }),
               {backup, JournalStatus::unrecorded});
}

std::vector<KnownBackup> list_known_backups(const repository::Journal& journal,
                                            const StoredObjects& stored) {
  std::vector<KnownBackup> known;
  for (const auto& backup : journal.backups()) known.push_back({backup});
  for (const auto& [number, expiry] : journal.state().unswept) {
    for (const auto& backup : expiry.backups)
      if (stored.has(repository::snapshot_name(backup.id).text()))
        known.push_back({backup, JournalStatus::expired});
  }
  std::ranges::sort(known, {}, [](const KnownBackup& each) { return each.backup.number; });
  std::set<std::string> recorded;
  for (const auto& each : known) recorded.insert(each.backup.id);
  for (const auto& id : stored.snapshots())
    if (!recorded.contains(id)) insert_unrecorded(known, id);
  return known;
}

std::set<std::string> find_postdated(const repository::Journal& journal,
                                     const StoredObjects& stored) {
  std::set<std::string> ids;
  for (const auto& backup : journal.backups())
    if (is_postdated(backup.started, backup.finished, stored.time_of_receipt(backup.id)))
      ids.insert(backup.id);
  return ids;
}

Candidate describe(const Backup& backup, const repository::Journal& journal,
                   const std::optional<ClusterSeries>& cluster, base::Time now) {
  Candidate candidate{backup.id,
                      backup.started,
                      backup.finished,
                      backup.is_pinned,
                      journal.is_held(backup.id, now),
                      backup.is_damaged};
  const auto cluster_backup = cluster ? cluster->describe(backup) : std::nullopt;
  if (!cluster_backup) return candidate;
  candidate.has_bad_pages = cluster_backup->record.checksum_failures > 0;
  if (cluster_backup->is_stray()) return candidate;
  candidate.end = cluster_backup->record.stop;
  for (const auto& history : cluster->catalog_of(*cluster_backup).lines())
    if (Catalog::leads_to(*cluster_backup, history)) candidate.timelines.insert(history.timeline());
  return candidate;
}

// The decisions of all series, combined for each backup.
struct CombinedDecisions {
  std::map<std::string, RetentionDecision> by_id;
  std::vector<Anchor> anchors;
  std::string doubt;

  void add(const Series& series, const Candidate& candidate, RetentionDecision decision) {
    auto& sum = by_id[candidate.id];
    if (decision.is_protected &&
        (series.is_protected || candidate.is_pinned || candidate.is_held) &&
        !std::exchange(sum.is_protected, true))
      sum.reasons.insert(sum.reasons.begin(), decision.reasons.front());
    for (auto& reason : decision.reasons)
      if (std::ranges::count(sum.reasons, reason) == 0) sum.reasons.push_back(std::move(reason));
    sum.keeps_wal = sum.keeps_wal || decision.keeps_wal;
    if (decision.keeps_wal) anchors.push_back({candidate.id, series.only_timeline});
  }
};

CombinedDecisions apply_to_each(const std::vector<Series>& all_series, const Retention& policy,
                                const std::vector<std::pair<const Backup*, Candidate>>& backups,
                                base::Time now) {
  CombinedDecisions combined;
  for (const auto& series : all_series) {
    std::vector<Candidate> members;
    std::vector<bool> is_decided;
    for (const auto& [backup, candidate] : backups) {
      if (!series.counts(*backup)) continue;
      members.push_back(candidate);
      is_decided.push_back(!series.decides || series.decides(*backup));
    }
    if (series.only_timeline) {
      for (const auto& group : {members, without_misdated(members, now)}) {
        if (const auto index = find_furthest(group, *series.only_timeline, group.size()))
          combined.add(series, group[*index], {{series.reason}, false, true});
      }
      continue;
    }
    auto result = apply_retention(policy, members, series.activity, now);
    if (combined.doubt.empty() && series.is_protected) combined.doubt = result.doubt;
    for (std::size_t i = 0; i < members.size(); ++i)
      if (is_decided[i]) combined.add(series, members[i], std::move(result.each[i]));
  }
  return combined;
}

void add_wal(const ClusterSeries& cluster, const std::vector<Anchor>& anchors,
             const std::set<std::string>& expiring, WalGarbage& garbage) {
  // No WAL expires until the present generation has a backup, because until then only the previous
  // generation can be restored.
  if (cluster.catalogs().front().backups().empty()) return;
  for (const auto& catalog : cluster.catalogs()) {
    std::vector<Anchor> own;
    std::ranges::copy_if(anchors, std::back_inserter(own), [&](const Anchor& anchor) {
      const auto* backup = catalog.find(anchor.id);
      return backup != nullptr && !backup->is_stray();
    });
    // A former generation must stay restorable up to its last commit.
    for (const auto& each : catalog.backups()) {
      if (!catalog.is_present() && !each.is_stray() && !expiring.contains(each.backup.id) &&
          (each.backup.is_pinned || &each == &catalog.backups().back()))
        own.push_back({each.backup.id});
    }
    add_unanchored_wal(catalog, own, cluster.find_live(catalog), garbage);
  }
}

std::string find_named(const std::vector<KnownBackup>& known, const repository::Journal& journal,
                       const std::string& given) {
  const auto is_named = [&](const KnownBackup& each) { return each.backup.id.starts_with(given); };
  if (std::ranges::count_if(known, is_named) == 1)
    return std::ranges::find_if(known, is_named)->backup.id;
  return journal.find(given).id;
}

}  // namespace

ExpiryPlan plan_expiry(const repository::Repository& repository, const repository::Journal& journal,
                       const StoredObjects& stored, const ExpireOptions& options, base::Time now,
                       const base::Cancellation& cancellation) {
  std::optional<ClusterSeries> cluster;
  if (repository.subject().value_or(repository::Subject()).is_cluster()) {
    cluster.emplace(repository, journal, find_postdated(journal, stored), cancellation);
  } else if (options.timeline || options.discards_wal) {
    base::throw_usage(base::quote(repository.location()) + " holds no WAL");
  }
  const auto known = list_known_backups(journal, stored);
  std::vector<Backup> backups;
  std::vector<Candidate> candidates;
  auto policy = options.policy;
  policy.keeps_recent_wal =
      cluster && policy.has_count() && !policy.wal && cluster->has_wal_archive();
  const auto wal_starts =
      policy.keeps_recent_wal ? cluster->find_wal_starts() : std::set<std::string>();
  for (const auto& each : known) {
    backups.push_back(each.backup);
    auto& candidate = candidates.emplace_back(describe(each.backup, journal, cluster, now));
    candidate.starts_wal = wal_starts.contains(candidate.id);
    candidate.received = stored.time_of_receipt(candidate.id);
  }
  const auto all_series = cluster ? cluster->list() : list_file_series(repository, backups);
  const auto apply_policy = [&](const auto& counts) {
    std::vector<std::pair<const Backup*, Candidate>> counted;
    for (std::size_t i = 0; i < known.size(); ++i)
      if (counts(known[i])) counted.emplace_back(&backups[i], candidates[i]);
    return apply_to_each(all_series, policy, counted, now);
  };
  const auto is_listed = [](const KnownBackup& each) {
    return each.journal_status == JournalStatus::listed;
  };

  ExpiryPlan plan;
  // Maps each backup that expires regardless of the policy to the reason.
  std::map<std::string, std::string> named;
  if (!options.backup.empty())
    named[find_named(known, journal, options.backup)] = "--backup names it";
  if (options.timeline) {
    const auto removal = plan_removal(cluster->catalogs().front(), *options.timeline);
    plan.branches = removal.records;
    add_removed_wal(cluster->catalogs().front(), removal.timelines, plan.wal);
    for (const auto& each : known) {
      const auto cluster_backup = cluster->describe(each.backup);
      if (cluster_backup && removal.includes(*cluster_backup))
        named[each.backup.id] = "--timeline removes its branch";
    }
  }
  auto before_removal = named.empty() ? CombinedDecisions() : apply_policy(is_listed);
  for (const auto& [id, reason] : named) {
    if (const auto& decision = before_removal.by_id[id]; decision.is_protected) {
      base::throw_usage(
          fmt::format("the backup {} cannot expire: {}", id, decision.reasons.front()));
    }
  }
  const auto is_unnamed = [&](const KnownBackup& each) { return !named.contains(each.backup.id); };
  // A backup that is not listed cannot be restored, so it must not displace a listed backup.
  auto among_all = apply_policy(is_unnamed);
  auto among_listed =
      apply_policy([&](const KnownBackup& each) { return is_unnamed(each) && is_listed(each); });
  plan.doubt = among_listed.doubt;

  std::set<std::string> expiring;
  bool may_expire_wal = cluster && !options.policy.is_empty();
  for (const auto& each : known) {
    const auto& id = each.backup.id;
    auto decision = (is_listed(each) ? among_listed : among_all).by_id[id];
    const auto cluster_backup =
        cluster && is_unnamed(each) ? cluster->describe(each.backup) : std::nullopt;
    if (cluster_backup && cluster_backup->conflict == Conflict::open &&
        cluster->catalog_of(*cluster_backup).is_present())
      decision.reasons.emplace_back(
          "it contradicts the rest of its timeline, and either may be the real history");
    may_expire_wal = may_expire_wal && (is_listed(each) || !decision.keeps_wal);
    const bool expires = decision.reasons.empty();
    if (expires) {
      expiring.insert(id);
      decision.reasons = {is_unnamed(each) ? "no --keep option covers it" : named.at(id)};
    }
    plan.outcomes.push_back({id, each.journal_status, expires, std::move(decision.reasons)});
  }
  try {
    plan.objects = stored.find_unreferenced(expiring, cancellation);
  } catch (const base::Error& error) {
    // Expire the named backups anyway. Otherwise two unreadable snapshots would block each other's
    // expiry forever. A later run finds their packs.
    if (error.kind() != base::ErrorKind::damaged || named.empty()) throw;
    for (const auto& id : expiring) plan.objects.push_back({repository::snapshot_name(id).text()});
  }
  if (options.discards_wal) {
    for (const auto& catalog : cluster->catalogs()) add_all_wal(catalog, plan.wal);
  } else if (may_expire_wal && !options.timeline) {
    add_wal(*cluster, among_listed.anchors, expiring, plan.wal);
  }
  return plan;
}

}  // namespace barge::backup

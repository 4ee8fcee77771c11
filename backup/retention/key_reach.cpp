#include "backup/retention/key_reach.h"

#include <algorithm>

namespace barge::backup {

// This is in the struct's namespace, so that `to_record` finds it.
void declare_fields(Retention& policy, base::Fields& field) {
  field("last", policy.last);
  field("hourly", policy.hourly);
  field("daily", policy.daily);
  field("weekly", policy.weekly);
  field("monthly", policy.monthly);
  field("yearly", policy.yearly);
  field("wal", policy.wal);
}

namespace {

// The median time between the last few backups, or a day.
std::chrono::microseconds usual_interval(const std::vector<repository::Backup>& backups) {
  std::vector<std::chrono::microseconds> gaps;
  for (auto i = backups.size(); i > 1 && gaps.size() < 5; --i)
    gaps.push_back(backups[i - 1].started - backups[i - 2].started);
  std::ranges::sort(gaps);
  if (gaps.empty()) return std::chrono::days(1);
  return std::max<std::chrono::microseconds>(gaps[gaps.size() / 2], std::chrono::minutes(1));
}

// Plays through the coming backups, each followed by an expiry.
std::optional<base::Time> predict_end(const repository::JournalState& state,
                                      std::set<std::string> former, bool has_wal, base::Time now) {
  using postgres::Timeline;
  constexpr std::uint64_t most_steps = 10'000;
  auto policy = base::from_record<Retention>(state.retention);
  if (policy.is_empty()) return std::nullopt;
  policy.keeps_recent_wal = has_wal && policy.has_count() && !policy.wal;
  std::vector<Candidate> kept;
  std::uint64_t position = 0;
  const auto add = [&](const repository::Backup& backup) {
    kept.push_back({backup.id, backup.started, backup.finished, backup.is_pinned});
    if (has_wal) kept.back().timelines = {Timeline::first};
    kept.back().end = {++position};
  };
  std::ranges::for_each(state.backups, add);
  const auto activity =
      has_wal ? TimelineActivity{{Timeline::first, base::Time::max()}} : TimelineActivity();
  auto interval = usual_interval(state.backups);
  auto time = std::max(now, state.backups.back().started + interval);
  for (std::uint64_t step = 0; step < most_steps; ++step, time += interval) {
    // Rules that reach this far count days or longer periods.
    if (step == most_steps / 10)
      interval = std::max<std::chrono::microseconds>(interval, std::chrono::days(1));
    add({.id = std::to_string(step), .started = time, .finished = time});
    const auto decisions = apply_retention(policy, kept, activity, time).each;
    for (auto i = kept.size(); i-- > 0;) {
      if (!decisions[i].reasons.empty()) continue;
      former.erase(kept[i].id);
      kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(i));
    }
    if (former.empty()) return time;
  }
  return std::nullopt;
}

}  // namespace

std::optional<FormerKeyReach> find_former_key_reach(const repository::Repository& repository,
                                                    const repository::JournalState& state,
                                                    base::Time now) {
  if (repository.key_number() == 0) return std::nullopt;
  FormerKeyReach reach{repository.keys()->rotation().changes.back().time};
  std::set<std::string> unpinned;
  for (const auto& backup : state.backups) {
    if (backup.key_number == repository.key_number()) continue;
    ++reach.backups;
    if (!backup.is_pinned) unpinned.insert(backup.id);
  }
  reach.pinned = reach.backups - unpinned.size();
  if (unpinned.empty()) return reach;
  const bool is_cluster = repository.subject().value_or(repository::Subject()).is_cluster();
  reach.ends = predict_end(state, std::move(unpinned), is_cluster, now);
  return reach;
}

void remember_retention(const repository::Repository& repository, repository::Journal& journal,
                        const Retention& policy) try {
  if (!repository.is_encrypted() || !repository.has_format_2() || policy.is_empty()) return;
  const auto rules = base::to_record(policy);
  if (base::to_record(base::from_record<Retention>(journal.state().retention)).to_field() !=
      rules.to_field())
    journal.record_retention(rules);
} catch (const base::Error& error) {
  // Only a forecast depends on the record.
  if (error.kind() == base::ErrorKind::cancelled) throw;
}

}  // namespace barge::backup

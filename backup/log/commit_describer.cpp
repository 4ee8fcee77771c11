#include "backup/log/commit_describer.h"

#include <fmt/format.h>

#include "base/damage.h"

namespace barge::backup {
namespace {

// XIDs wrap around. A backup of format 1 does not know its next XID.
bool began_before(const ClusterBackup& backup, const walstream::LoggedCommit& commit) {
  const auto next = static_cast<std::uint32_t>(backup.record.next_xid);
  return next != 0 && static_cast<std::int32_t>(commit.transaction.xid - next) < 0;
}

}  // namespace

CommitDescriber::CommitDescriber(const Catalog& catalog, postgres::TimelineHistory history,
                                 std::string table, const engine::Context& context)
    : catalog_(catalog), history_(std::move(history)), table_(std::move(table)), context_(context) {
  for (const auto& backup : catalog.backups())
    if (!backup.is_stray() && Catalog::leads_to(backup, history_)) usable_.push_back(&backup);
}

// A list of a table's changes would be wrong without these commits, so that is worth a warning.
void CommitDescriber::tell_once(const std::string& problem) {
  if (!told_.insert(problem).second) return;
  table_.empty() ? context_.events.note(problem)
                 : context_.events.warn(problem, "--since leaves out earlier commits");
}

// Returns null if no backup started before the commit.
const ClusterBackup* CommitDescriber::choose_origin(const walstream::LoggedCommit& commit) const {
  const auto rank = [&](const ClusterBackup& backup) {
    return std::pair(!began_before(backup, commit), backup.record.start);
  };
  const ClusterBackup* best = nullptr;
  for (const auto* backup : usable_) {
    if (backup->record.start <= commit.lsn && (best == nullptr || rank(*backup) > rank(*best)))
      best = backup;
  }
  return best;
}

void CommitDescriber::start_from(const ClusterBackup& backup) {
  origin_ = &backup;
  wal_.emplace(catalog_, backup, history_);
  follower_.emplace(catalog_.repository(), backup, table_);
  scanner_ = {};
  next_segment_ = wal_->segment_size().start_of(backup.record.start);
  effects_.clear();
}

void CommitDescriber::read_through(Lsn lsn) {
  const auto segment_bytes = wal_->segment_size().bytes();
  while (scanner_.valid_end() <= lsn && next_segment_ < wal_->archive_end()) {
    context_.cancellation.check();
    const auto start = std::exchange(next_segment_, next_segment_ + segment_bytes);
    const bool is_whole =
        scanner_.scan(start, wal_->read(start).bytes(), [&](const postgres::WalRecord& record) {
          auto effects =
              record.lsn >= origin_->record.start ? follower_->take(record) : std::nullopt;
          if (effects && record.lsn >= lsn) effects_[record.lsn] = std::move(*effects);
        });
    if (!is_whole && scanner_.valid_end() <= lsn) {
      tell_once(fmt::format("some WAL after the backup {} is missing, so names may be too",
                            origin_->backup.id));
    }
  }
}

CommitEffects CommitDescriber::describe(const walstream::LoggedCommit& commit) {
  while (const auto* const best = choose_origin(commit)) {
    const auto problem = base::damage_in([&] {
      if (origin_ == nullptr || best->record.start >= next_segment_ ||
          (began_before(*origin_, commit) && !began_before(*best, commit)))
        start_from(*best);
      read_through(commit.lsn);
    });
    if (problem) {
      tell_once("names may be missing: " + *problem);
      std::erase(usable_, std::exchange(origin_, nullptr));
      continue;
    }
    if (began_before(*origin_, commit)) {
      tell_once(
          "a transaction began before the oldest backup, so only what it did after that "
          "backup's start is shown");
    }
    effects_.erase(effects_.begin(), effects_.lower_bound(commit.lsn));
    return effects_.contains(commit.lsn) ? effects_.at(commit.lsn) : CommitEffects();
  }
  tell_once("tables have no known names before the oldest backup that can be read");
  return {};
}

}  // namespace barge::backup

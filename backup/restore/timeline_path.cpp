#include "backup/restore/timeline_path.h"

#include <fmt/format.h>

#include <algorithm>

#include "backup/catalog/backup_wal.h"
#include "base/error.h"
#include "engine/ordered_map.h"

namespace barge::backup {

TimelinePath::TimelinePath(const Catalog& catalog, const ClusterBackup& backup,
                           postgres::TimelineHistory history)
    : catalog_(&catalog),
      backup_id_(backup.backup.id),
      record_(backup.record),
      files_(catalog.repository(), backup.backup.id),
      history_(std::move(history)) {
  for (const auto& held : catalog.wal().list_along_history(history_, record_.start))
    archived_[held.id.start] = held;
}

Lsn TimelinePath::archive_end() const {
  return archived_.empty() ? Lsn{} : archived_.rbegin()->second.end();
}

std::optional<Lsn> TimelinePath::next_segment_after(Lsn lsn) const {
  const auto next = archived_.upper_bound(lsn);
  return next == archived_.end() ? std::nullopt : std::optional(next->first);
}

Lsn TimelinePath::listed_end() const {
  auto end = record_.end_of_own_wal_on(history_);
  for (const auto& [start, held] : archived_)
    if (start <= end) end = std::max(end, held.end());
  return end;
}

const walstream::AvailableSegment* TimelinePath::find(Lsn start) const {
  const auto held = archived_.find(start);
  return held == archived_.end() ? nullptr : &held->second;
}

base::Buffer TimelinePath::read(Lsn start) const {
  auto own = read_backup_wal(files_, record_, start);
  if (const auto fork = history_.find(record_.stop_timeline)->end; !own.empty())
    own.truncate(std::min(own.size(), std::max(fork, record_.stop) - start));
  const auto* held = find(start);
  if (held == nullptr) return own;
  // If no archived WAL extends the backup's own WAL, the two need not agree.
  if (!own.empty() && archive_end() > record_.end_of_own_wal())
    check_against_backup(*held, own.bytes());
  if (held->bytes <= own.size()) return own;
  auto bytes = read_archived(held->id);
  bytes.truncate(std::min(bytes.size(), held->bytes));
  if (bytes.size() <= own.size()) return own;
  if (!base::as_text(bytes.bytes()).starts_with(base::as_text(own.bytes()))) throw_different(*held);
  check_against_parents(*held, bytes.bytes());
  return bytes;
}

base::Buffer TimelinePath::read_archived(postgres::SegmentId id) const {
  if (auto kept = kept_ != nullptr ? kept_->find(id) : std::nullopt) return std::move(*kept);
  auto bytes = catalog_->wal().read(id).value_or(base::Buffer());
  if (kept_ != nullptr) kept_->keep(id, bytes.bytes());
  return bytes;
}

void TimelinePath::check_against_backup(const walstream::AvailableSegment& held,
                                        base::Bytes own) const {
  // An archived segment that is longer than the backup's copy is compared after it has been read.
  if (held.bytes > own.size() || held.is_contradicted || catalog_->is_damaged(held.id)) return;
  if (catalog_->wal().compare(held.id, own.first(held.bytes)).differs) throw_different(held);
}

void TimelinePath::throw_different(const walstream::AvailableSegment& held) const {
  const auto name = segment_size().name_of(held.id);
  throw repository::DamageFound(
      held.id.timeline <= record_.stop_timeline && !catalog_->is_damaged(held.id)
          ? std::string(repository::conflict_mark_prefix) + backup_id_
          : catalog_->wal().archive().mark_of(name),
      fmt::format("the archive and the backup {} have different WAL in {}", backup_id_, name),
      fmt::format(
          "they come from two servers on one timeline. '--backup {}' without a target restores the "
          "backup alone, and 'barge backup --adopt' on the real server resolves the conflict",
          backup_id_));
}

// The first segment of a new timeline starts as a copy of the parent timeline's segment.
void TimelinePath::check_against_parents(const walstream::AvailableSegment& held,
                                         base::Bytes bytes) const {
  const auto size = segment_size();
  for (const auto& span : history_.spans()) {
    const postgres::SegmentId parent{span.timeline, held.id.start};
    if (span.timeline >= held.id.timeline || span.end <= std::max(span.begin, held.id.start) ||
        catalog_->is_damaged(parent) ||
        !catalog_->wal()
             .compare(parent, bytes.first(std::min(bytes.size(), span.end - parent.start)))
             .differs)
      continue;
    throw repository::DamageFound(
        catalog_->wal().archive().mark_of(size.name_of(held.id)),
        fmt::format(
            "timeline {} does not continue the timeline {} that is stored: they differ in {}, "
            "before their fork",
            number_of(held.id.timeline), number_of(span.timeline), size.name_of(held.id)),
        fmt::format("they come from two servers. '--timeline {}' restores the earlier one; take a "
                    "backup of the real one with --adopt",
                    number_of(span.timeline)));
  }
}

std::optional<Lsn> TimelinePath::scan(Lsn from, const engine::Context& context,
                                      const Visitor& visit) const {
  const auto size = segment_size();
  const auto first = size.start_of(from);
  const auto end = std::max({record_.stop, archive_end(), first + 1});
  const auto start_of = [&](std::uint64_t index) { return first + index * size.bytes(); };
  postgres::WalScanner scanner;
  bool goes_on = true;
  engine::ordered_map((end - first + size.bytes() - 1) / size.bytes(), size.bytes(), context,
                      [&](std::uint64_t index) { return read(start_of(index)); },
                      [&](std::uint64_t index, const base::Buffer& bytes) {
                        const bool is_complete = scanner.scan(
                            start_of(index), bytes.bytes(), [&](const postgres::WalRecord& record) {
                              goes_on = goes_on && visit(record);
                            });
                        return is_complete && goes_on;
                      });
  return goes_on ? std::optional(scanner.valid_end()) : std::nullopt;
}

}  // namespace barge::backup

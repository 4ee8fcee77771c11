#include "walstream/segments/wal_view.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/damage.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"
#include "transport/store/ask_ahead.h"
#include "transport/store/local/local_store.h"
#include "walstream/segments/end_record.h"
#include "walstream/segments/spool_identity.h"

namespace barge::walstream {
namespace {

bool starts_with(const base::Buffer& longer, const base::Buffer& shorter) {
  return base::as_text(longer.bytes()).starts_with(base::as_text(shorter.bytes()));
}

}  // namespace

// Spools are surveyed before objects are listed, because a file leaves a spool only after its
// object is stored.
WalView::WalView(WalArchive archive, const base::Cancellation& cancellation)
    : archive_(std::move(archive)) {
  auto& objects = archive_.repository().store();
  const auto own_spool = std::string(own_spool_name) + '/';
  auto ends = transport::ask_ahead(objects, [this] { return list_end_records(archive_); });
  auto has_own_spool = transport::ask_ahead(objects, [&] {
    bool has_file = false;
    // Spool files are not authenticated, so an encrypted repository does not trust a spool in it.
    if (!archive_.repository().is_encrypted())
      objects.list(own_spool,
                   [&](const transport::ObjectName&, std::uint64_t) { has_file = true; });
    return has_file;
  });
  receivers_ = read_receiver_records(archive_, damage_);
  recorded_ends_ = ends.get();
  if (has_own_spool.get()) add_spool(objects, own_spool);
  for (const auto& receiver : receivers_) {
    const auto has_replaced_it = [&](const ReceiverRecord& other) {
      return other.host == receiver.host && other.spool_path == receiver.spool_path &&
             other.time > receiver.time;
    };
    if (receiver.spool_path.empty() || std::ranges::any_of(receivers_, has_replaced_it)) continue;
    auto store = std::make_unique<transport::LocalStore>(receiver.spool_path, cancellation);
    if (is_spool_of(*store, receiver)) {
      add_spool(*spool_stores_.emplace_back(std::move(store)), "");
    } else if (receiver.may_hold_more()) {
      unseen_spools_.push_back(receiver);
    }
  }
  for (auto& [timeline, text] : archive_.histories(damage_)) histories_[timeline] = std::move(text);
}

// Another host can have the same name and the same path, so the spool's own identity decides.
bool WalView::is_spool_of(transport::Store& store, const ReceiverRecord& receiver) try {
  const auto identity = SpoolIdentity::read(store);
  return identity && identity->spool_id == receiver.spool_id;
} catch (const base::Error& error) {
  if (error.kind() == base::ErrorKind::cancelled) throw;
  const bool is_missing = !base::identity_at(AT_FDCWD, receiver.spool_path) && errno == ENOENT;
  if (!is_missing && receiver.may_hold_more() && receiver.host == base::host_name())
    spool_failure_ = error;
  return false;
}

void WalView::warn_of_unusable_wal(base::Events& events) const {
  for (const auto& [name, problem] : damage_)
    events.warn(problem, "so later WAL may exist that barge cannot see");
  if (spool_failure_) events.warn(spool_failure_->what(), "");
  for (const auto& spool : spools_) {
    for (const auto id : spool.survey.strays) {
      events.warn(
          fmt::format("a spool has WAL in {} that nothing leads to", segment_size().name_of(id)),
          stray_hint);
    }
  }
}

void WalView::add_spool(transport::Store& store, const std::string& prefix) {
  std::optional<SpoolIdentity> identity;
  note_damage(prefix + spool_identity_name, damage_,
              [&] { identity = SpoolIdentity::read(store, prefix); });
  // A spool without an identity most likely belongs to the first generation.
  if ((identity ? identity->generation.id : "") != archive_.generation().id) return;
  const auto is_still_ours = [&store, prefix, identity] {
    const auto now = identity ? SpoolIdentity::read(store, prefix) : std::nullopt;
    return !now || now->generation.id == identity->generation.id;
  };
  const SpoolReader reader(store, prefix, segment_size());
  Spool spool{reader, reader.survey(), identity ? identity->spool_id : "", is_still_ours};
  auto histories = reader.histories();
  if (!is_still_ours()) return;
  spools_.push_back(std::move(spool));
  histories_.merge(histories);
}

Position WalView::received_end_of(const ReceiverRecord& receiver) const {
  Position reach{receiver.timeline, receiver.stored_end};
  for (const auto& spool : spools_) {
    if (spool.id != receiver.spool_id || spool.survey.segments.empty()) continue;
    const auto& last = spool.survey.segments.back();
    reach = std::max(reach, Position{last.file.id.timeline, last.end()});
  }
  return reach;
}

postgres::TimelineHistory WalView::history(Timeline timeline) const {
  const auto found = histories_.find(timeline);
  return postgres::TimelineHistory(timeline,
                                   found == histories_.end() ? std::string_view() : found->second);
}

Timeline WalView::newest_timeline() const {
  return histories_.empty() ? Timeline::first : histories_.rbegin()->first;
}

std::vector<AvailableSegment> WalView::list_from(SegmentId first) const {
  std::map<Lsn, AvailableSegment> held;
  archive_.list_from(first, [&](const SegmentCopy& copy) {
    auto& segment = held[copy.id.start];
    segment = {copy.id,
               copy.bytes,
               copy.commits,
               false,
               segment.is_contradicted || segment.bytes == copy.bytes,
               segment.stored_bytes + copy.stored_bytes};
  });
  for (const auto& spool : spools_) {
    for (const auto& [file, valid_bytes, is_stored] : spool.survey.segments) {
      if (is_stored || file.id.timeline != first.timeline || file.id < first) continue;
      auto& segment = held[file.id.start];
      if (valid_bytes > segment.bytes)
        segment = {file.id,
                   valid_bytes,
                   std::nullopt,
                   true,
                   segment.is_contradicted,
                   segment.stored_bytes};
    }
  }
  std::vector<AvailableSegment> segments;
  for (const auto& [start, segment] : held) segments.push_back(segment);
  return segments;
}

const std::vector<AvailableSegment>& WalView::list_once(Timeline timeline) const {
  std::unique_lock lock(mutex_);
  if (listings_.contains(timeline)) return listings_.at(timeline);
  lock.unlock();
  auto segments = list_from({timeline, {}});
  lock.lock();
  // If two threads have listed the timeline, both get the first listing.
  return listings_.emplace(timeline, std::move(segments)).first->second;
}

std::vector<AvailableSegment> WalView::list_along_history(const postgres::TimelineHistory& history,
                                                          Lsn start) const {
  std::map<Lsn, AvailableSegment> by_start;
  auto end = postgres::max_lsn;
  // The child timeline also has the segment that contains the fork. Up to the fork, that segment is
  // the same as the parent's.
  for (auto span = history.spans().rbegin(); span != history.spans().rend() && end > start;
       ++span) {
    const SegmentId first{span->timeline, segment_size().start_of(std::max(span->begin, start))};
    for (auto held : start == Lsn{} ? list_once(span->timeline) : list_from(first)) {
      if (held.id < first || held.id.start >= end) continue;
      held.bytes = std::min(held.bytes, end - held.id.start);
      if (auto& known = by_start[held.id.start]; held.bytes > known.bytes) known = held;
    }
    end = std::min(end, span->begin);
  }
  std::vector<AvailableSegment> segments;
  for (const auto& [segment_start, held] : by_start) segments.push_back(held);
  return segments;
}

std::optional<base::Buffer> WalView::read_spooled(SegmentId id) const {
  std::optional<base::Buffer> longest;
  for (const auto& spool : spools_) {
    for (const auto& segment : spool.survey.segments) {
      auto bytes =
          segment.file.id == id && !segment.is_stored ? spool.reader.read(segment) : std::nullopt;
      if (!bytes || !spool.is_still_ours()) continue;
      if (!longest || starts_with(*bytes, *longest)) {
        longest = std::move(bytes);
      } else if (!starts_with(*longest, *bytes)) {
        archive_.attribute_damage(id, [&] { throw_contradiction(segment_size().name_of(id)); });
      }
    }
  }
  return longest;
}

std::optional<base::Buffer> WalView::read(SegmentId id) const {
  auto spooled = read_spooled(id);
  // A copy that vanishes has been replaced by a longer copy, so list again.
  for (int attempt = 0; attempt < 10; ++attempt) {
    const auto copies = archive_.copies(id);
    std::optional<base::Buffer> stored;
    if (!copies.empty() && copies.back().bytes > (spooled ? spooled->size() : 0)) {
      stored = archive_.read(copies.back());
      if (!stored) continue;
    }
    auto& longest = stored ? stored : spooled;
    const auto agrees = [&](const auto& copy) {
      return archive_.is_prefix(copy, longest->bytes());
    };
    if (longest && (!std::ranges::all_of(copies, agrees) ||
                    (stored && spooled && !starts_with(*stored, *spooled)))) {
      archive_.attribute_damage(id, [&] { throw_contradiction(segment_size().name_of(id)); });
    }
    return std::move(longest);
  }
  base::throw_failure(
      fmt::format("the copies of the WAL segment {} keep vanishing", segment_size().name_of(id)));
}

Overlap WalView::compare(SegmentId id, base::Bytes bytes) const {
  Overlap overlap;
  const auto add = [&](bool is_same, std::uint64_t count) {
    overlap.differs = overlap.differs || !is_same;
    if (is_same) overlap.same_bytes = std::max(overlap.same_bytes, count);
  };
  const auto add_content = [&](const std::optional<base::Buffer>& stored) {
    if (!stored) return;
    const auto count = std::min(stored->size(), bytes.size());
    add(base::as_text(stored->bytes().first(count)) == base::as_text(bytes.first(count)), count);
  };
  base::damage_in([&] { add_content(read_spooled(id)); });
  for (const auto& copy : archive_.copies(id)) {
    if (copy.bytes <= bytes.size()) {
      add(archive_.is_prefix(copy, bytes), copy.bytes);
    } else if (archive_.repository().can_read_content()) {
      base::damage_in([&] { add_content(archive_.read(copy)); });
    }
  }
  return overlap;
}

std::pair<std::string, std::string> describe_unseen_spool(const ReceiverRecord& receiver) {
  return {fmt::format(
              "the spool {} on {} cannot be read from here, and may hold commits received after {}",
              base::quote(receiver.spool_path), receiver.host,
              base::format_time(receiver.caught_up.value_or(receiver.time))),
          fmt::format("stop the receiver there, or run 'barge wal upload --spool {}' if the "
                      "receiver is no longer running",
                      base::shell_quote(receiver.spool_path))};
}

}  // namespace barge::walstream

#include "walstream/receiver/uploader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/environment.h"
#include "base/error.h"

namespace barge::walstream {

void Uploader::seal(const WalArchive& archive, const SpooledSegment& segment) {
  auto bytes = reader_.read_raw(segment.file, segment.valid_bytes);
  if (!bytes) {
    events_.warn(fmt::format("{} has vanished, which leaves a gap in the archive",
                             base::quote(directory_.path_of(segment.file))),
                 "take a new backup, and let nothing else remove files from the spool");
    return;
  }
  if (!stored_histories_.contains(segment.file.id.timeline)) store_histories(archive);
  stored_histories_.insert(segment.file.id.timeline);
  const auto id = segment.file.id;
  const auto is_full = [&](const auto& copy) {
    return copy.bytes == archive.segment_size().bytes();
  };
  if (segment.is_stored && std::ranges::any_of(archive.copies(id), is_full)) {
    scanner_.scan(id.start, bytes->bytes());
    stored_end_ = {id.timeline, segment.end()};
  } else {
    const auto summary = verify(segment, *bytes);
    store(archive, id, bytes->bytes(), summary);
    if (!segment.file.is_closed) directory_.mark_stored(id);
  }
  release_before(segment);
  ++counters_.stored_segments;
  scan_.reset();
}

// A segment that fails is stored all the same, since its first part is all there is of that WAL.
SegmentSummary Uploader::verify(const SpooledSegment& segment, base::Buffer& bytes) {
  const auto id = segment.file.id;
  const bool is_repeated = scan_ && scan_->id == id;
  if (!is_repeated) scan_ = {id, summarise(scanner_, id.start, bytes.bytes())};
  const auto summary = scan_.value().summary;
  if (scanner_.switch_end() && !segment.file.is_closed)
    bytes.extend(segment.valid_bytes - bytes.size());
  clear_after_switch(scanner_, id.start, bytes.mutable_bytes());
  if (!is_repeated && !summary.is_complete && summary.valid_bytes < segment.valid_bytes &&
      !ends_a_switch(bytes.bytes())) {
    events_.warn(fmt::format("{} is damaged: its valid WAL ends at {}",
                             base::quote(directory_.path_of(segment.file)),
                             (id.start + summary.valid_bytes).text()),
                 "no restore can pass that point: take a new backup, and check the spool's disk");
  }
  return summary;
}

void Uploader::store(const WalArchive& archive, SegmentId id, base::Bytes bytes,
                     const SegmentSummary& summary) {
  if (archive.store(id, bytes, summary.commits, OnContradiction::keep_both) ==
      Stored::contradiction) {
    events_.warn(fmt::format("the repository has other WAL for the segment {}; both are kept",
                             archive.segment_size().name_of(id)),
                 "two servers wrote on one timeline, and no restore can pass this segment until "
                 "the objects of the wrong one are moved out of the repository's wal/ directory");
  }
  stored_end_ = {id.timeline, id.start + bytes.size()};
}

// The last segment stays, so that the next start knows where the spool ends. So do those from the
// start of a record that is unfinished, whose checksum that start has to check.
void Uploader::release_before(const SpooledSegment& segment) {
  const auto id = segment.file.id;
  const auto needed =
      reader_.segment_size().start_of(scanner_.unfinished_start().value_or(id.start));
  if (kept_.empty() || kept_.back() != segment.file) kept_.push_back(segment.file);
  for (; !kept_.empty(); kept_.pop_front()) {
    const auto oldest = kept_.front().id;
    if (!segment.file.is_closed && oldest.timeline == id.timeline && oldest.start >= needed) return;
    directory_.release(kept_.front());
  }
}

void Uploader::publish(const WalArchive& archive, Bulletin bulletin) {
  store_histories(archive);
  if (bulletin.end) store_open_segment(archive, *bulletin.end, bulletin.is_thorough);
  auto& record = bulletin.record;
  record.spool_id = claim_.identity().value().spool_id;
  // A restart must not hide for how long the archive has been behind.
  if (!record.caught_up) {
    const auto earlier = read_receiver_record(archive.repository(), record.spool_id);
    record.caught_up = earlier.caught_up;
    record.is_from_standby = earlier.is_from_standby;
  }
  record.host = base::host_name();
  if (!claim_.place().is_in_repository) record.spool_path = claim_.place().path;
  record.timeline = stored_end_.timeline;
  record.stored_end = stored_end_.lsn;
  store_receiver_record(archive.repository(), record);
}

void Uploader::store_histories(const WalArchive& archive) {
  for (const auto& [timeline, text] : reader_.histories()) {
    if (stored_histories_.contains(timeline)) continue;
    const auto name = postgres::history_name(timeline);
    if (archive.store_file(name, base::as_bytes(text)) == Stored::contradiction) {
      throw Misdirected(
          base::ErrorKind::damaged,
          fmt::format("the repository has another {} than the server", name),
          "two servers were promoted to one timeline: give this one a repository of its own");
    }
    stored_histories_.insert(timeline);
  }
}

void Uploader::store_open_segment(const WalArchive& archive, Position end, bool is_thorough) {
  const SegmentId id{end.timeline, archive.segment_size().start_of(end.lsn)};
  const auto stored =
      std::max(stored_end_.timeline == id.timeline ? stored_end_.lsn : Lsn{}, id.start);
  if (stored >= end.lsn) return;
  const auto bytes = reader_.read_raw({id}, end.lsn - id.start);
  if (!bytes) return;
  const auto summary = summarise(id.start, bytes->bytes());
  if (id.start + summary.valid_bytes <= stored) return;
  if (claim_.place().is_in_repository) {
    stored_end_ = {id.timeline, id.start + summary.valid_bytes};
    return;
  }
  // What a record from the segment before is, cannot be seen from its end.
  const bool ends_a_record =
      stored == id.start &&
      postgres::read_segment_header(bytes->bytes()).value().continued_bytes > 0;
  if (!is_thorough && !ends_a_record && summary.significant_end.value_or(stored) <= stored) return;
  store(archive, id, bytes->bytes().first(summary.valid_bytes), summary);
  ++counters_.open_uploads;
}

}  // namespace barge::walstream

#include "walstream/receiver/uploader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/environment.h"
#include "base/error.h"
#include "postgres/wal/segment_tail.h"
#include "walstream/segments/end_record.h"

namespace barge::walstream {

namespace {

// Returns false for WAL that merely stops in the middle of a record.
bool is_damaged(Lsn start, base::Bytes bytes) {
  postgres::WalScanner scanner;
  return !scanner.scan(start, bytes) && !scanner.reached_end_of_input() &&
         !postgres::ends_a_switch(bytes);
}

}  // namespace

void Uploader::seal(const WalArchive& archive, const SpooledSegment& segment,
                    std::span<const SpooledSegment> later) try {
  if (prepared_.empty() && !prepare_first(archive, segment)) return;
  // The caller has failed after this segment was sealed.
  if (prepared_.front().segment.file != segment.file) return;
  if (!uploads_) {
    archive.repository().check_still_there();
    uploads_.emplace(archive.segment_size());
  }
  // Later segments must not take the room that the first needs before it frees any.
  const bool may_share_full_disk =
      directory_.is_nearly_full() && archive.repository().store().space();
  const auto width = may_share_full_disk ? 1 : uploads_->width();
  for (std::size_t index = 0; index < width; ++index) {
    if (index == prepared_.size() && (index > later.size() || !prepare_ahead(later[index - 1])))
      break;
    auto& each = prepared_[index];
    if (each.stored.valid()) continue;
    each.stored = uploads_->add(archive, each.segment.file.id, each.bytes.bytes(), each.summary,
                                OnContradiction::keep_both);
  }
  const auto& first = prepared_.front();
  record_stored(archive, segment.file.id, first.bytes.bytes(), first.summary, first.stored.get());
  if (!segment.file.is_closed) directory_.mark_stored(segment.file.id);
  finish_seal(segment, first.needed);
  prepared_.pop_front();
} catch (...) {
  uploads_.reset();
  for (auto& each : prepared_) each.stored = {};
  // The scanner has gone no further, and the next attempt may be able to repair the segment.
  if (prepared_.size() == 1 && scan_ && scan_->id == segment.file.id) prepared_.clear();
  throw;
}

bool Uploader::prepare_first(const WalArchive& archive, const SpooledSegment& segment) {
  auto bytes = reader_.read_raw(segment.file, segment.valid_bytes);
  directory_.check_in_place();
  if (!bytes) {
    context_.events.warn(fmt::format("{} has vanished, which leaves a gap in the archive",
                                     base::quote(directory_.path_of(segment.file))),
                         "take a new backup, and let nothing else remove files from the spool");
    return false;
  }
  archive.repository().check_still_there();
  const auto id = segment.file.id;
  if (!stored_histories_.contains(id.timeline)) store_histories(archive);
  stored_histories_.insert(id.timeline);
  const auto is_full = [&](const auto& copy) {
    return copy.bytes == archive.segment_size().bytes();
  };
  if (segment.is_stored && std::ranges::any_of(archive.copies(id), is_full)) {
    scanner_.scan(id.start, bytes->bytes());
    stored_end_ = {id.timeline, segment.end()};
    finish_seal(segment, find_needed(id));
    return false;
  }
  auto prepared = prepare(segment, std::move(*bytes));
  if (!prepared.is_valid && repair(archive, segment.file, prepared.bytes)) {
    scan_.reset();
    prepared = prepare(segment, std::move(prepared.bytes));
  }
  // A segment that cannot be repaired is stored anyway, since it is the only copy of that WAL.
  prepared_.push_back(std::move(prepared));
  return true;
}

bool Uploader::prepare_ahead(const SpooledSegment& segment) {
  const auto& last = prepared_.back();
  const auto id = segment.file.id;
  const bool was_found_invalid = scan_ && scan_->id == id;
  if (!last.is_valid || segment.is_stored || segment.file.is_closed || was_found_invalid ||
      id != reader_.segment_size().after(last.segment.file.id))
    return false;
  std::optional<base::Buffer> bytes;
  try {
    bytes = reader_.read_raw(segment.file, segment.valid_bytes);
  } catch (const base::Error&) {
    // The error is reported in this segment's own turn, so that those before it are stored.
    return false;
  }
  if (!bytes) return false;
  auto prepared = prepare(segment, std::move(*bytes));
  if (!prepared.is_valid) return false;
  prepared_.push_back(std::move(prepared));
  return true;
}

Uploader::Prepared Uploader::prepare(const SpooledSegment& segment, base::Buffer bytes) {
  auto summary = verify(segment, bytes);
  const bool is_valid = summary.is_complete || summary.valid_bytes >= segment.valid_bytes ||
                        postgres::ends_a_switch(bytes.bytes());
  return {segment, std::move(bytes), std::move(summary), is_valid, find_needed(segment.file.id)};
}

// The last segment is kept, so that the next startup knows where the spool ends. The segments of an
// unfinished record are also kept, because that startup has to verify the record's checksum.
Lsn Uploader::find_needed(SegmentId id) const {
  return reader_.segment_size().start_of(scanner_.unfinished_start().value_or(id.start));
}

void Uploader::finish_seal(const SpooledSegment& segment, Lsn needed) {
  directory_.check_in_place();
  release_before(segment, needed);
  ++context_.counters.stored_segments;
  if (scan_ && scan_->id == segment.file.id) scan_.reset();
}

SegmentSummary Uploader::verify(const SpooledSegment& segment, base::Buffer& bytes) {
  const auto id = segment.file.id;
  if (!scan_ || scan_->id != id) scan_ = {id, summarise(scanner_, id.start, bytes.bytes())};
  if (scanner_.switch_end() && !segment.file.is_closed)
    bytes.extend(segment.valid_bytes - bytes.size());
  clear_after_switch(scanner_, id.start, bytes.mutable_bytes());
  return scan_.value().summary;
}

// Records the damage, and fetches the segment again if the server still has it.
bool Uploader::repair(const WalArchive& archive, const SpoolFile& file, base::Buffer& bytes) {
  const auto id = file.id;
  const auto valid_bytes = summarise(id.start, bytes.bytes()).valid_bytes;
  auto fresh = context_.server.fetch(id, bytes.size(), cancellation_);
  const auto stored_text = base::as_text(bytes.bytes());
  const auto fresh_text = base::as_text(fresh.bytes());
  // A record continued from the previous segment is not checked, so it proves nothing.
  const bool has_whole_record =
      postgres::xl_prev_of_first_record(id.start, bytes.bytes()).has_value();
  const auto good_bytes = has_whole_record && valid_bytes < bytes.size() ? valid_bytes : 0;
  const bool is_repaired = fresh.size() == bytes.size() && fresh_text != stored_text &&
                           fresh_text.starts_with(stored_text.substr(0, good_bytes)) &&
                           !is_damaged(id.start, fresh.bytes());
  if (is_repaired) {
    directory_.repair(file, good_bytes, fresh.bytes().subspan(good_bytes));
    bytes = std::move(fresh);
  }
  if (reported_damage_.contains(id) && !is_repaired) return false;
  context_.events.warn(
      fmt::format("{} is damaged{}", base::quote(directory_.path_of(file)),
                  is_repaired ? ", and has been fetched from the server again"
                              : ": its valid WAL ends at " + (id.start + good_bytes).text()),
      is_repaired
          ? "check the spool's disk, and run 'barge verify'"
          : "no restore can pass that point: take a new backup, and check the spool's disk");
  repository::Journal(archive.repository())
      .record_if_writer(repository::Verdict{{archive.mark_of(archive.segment_size().name_of(id))}});
  reported_damage_.insert(id);
  return is_repaired;
}

void Uploader::record_stored(const WalArchive& archive, SegmentId id, base::Bytes bytes,
                             const SegmentSummary& summary, Stored stored) {
  const auto name = archive.segment_size().name_of(id);
  if (stored == Stored::contradiction && !reported_damage_.contains(id)) {
    context_.events.warn(
        fmt::format("the repository has other WAL for the segment {}; both are kept", name),
        "two servers wrote on one timeline, and no restore can pass this segment: run 'barge "
        "backup --adopt' on the real one");
    repository::Journal(archive.repository())
        .record_if_writer(repository::Verdict{{archive.mark_of(name)}});
  }
  if (bytes.size() == archive.segment_size().bytes()) {
    store_end_record(archive, {archive.generation(), id, summary.tail,
                               source_of_spool(claim_.identity().value().spool_id)});
  }
  if (summary.valid_bytes == bytes.size()) context_.gate.review(archive, id, bytes);
  // The spool releases the segment after this, so check that it went to the right repository.
  context_.watch.remember(archive.describe(id, bytes, summary));
  inspect(archive);
  stored_end_ = {id.timeline, id.start + bytes.size()};
}

void Uploader::inspect(const WalArchive& archive) {
  const auto from_spool = [&](SegmentId id, std::uint64_t bytes) {
    return reader_.read({{id}, bytes}).value_or(base::Buffer());
  };
  const auto from_server = [&](SegmentId id, std::uint64_t bytes) {
    return context_.server.fetch(id, bytes, cancellation_);
  };
  if (!context_.watch.check(archive, {from_spool, from_server}, context_.events)) return;
  stored_histories_.clear();
  store_histories(archive);
}

void Uploader::release_before(const SpooledSegment& segment, Lsn needed) {
  const auto id = segment.file.id;
  if (kept_.empty() || kept_.back() != segment.file) kept_.push_back(segment.file);
  for (; !kept_.empty(); kept_.pop_front()) {
    const auto oldest = kept_.front().id;
    if (!segment.file.is_closed && oldest.timeline == id.timeline && oldest.start >= needed) return;
    directory_.release(kept_.front());
  }
}

void Uploader::publish(const WalArchive& archive, StatusUpdate update) {
  directory_.check_in_place();
  inspect(archive);
  store_histories(archive);
  if (update.end) store_open_segment(archive, *update.end, update.is_thorough);
  auto& record = update.record;
  record.spool_id = claim_.identity().value().spool_id;
  if (!last_record_) last_record_ = read_receiver_record(archive, record.spool_id);
  // The setting may have changed at any time since it was last read.
  auto lag = std::max(update.commit_lag, commit_lag_);
  if (update.asks_server)
    commit_lag_ = context_.server.read_commit_lag(cancellation_).value_or(commit_lag_);
  lag = std::max(lag, commit_lag_);
  if (record.caught_up) *record.caught_up -= lag;
  // A restart must not hide for how long the archive has been behind.
  if (!record.caught_up) {
    record.caught_up = last_record_->caught_up;
    record.is_from_standby = last_record_->is_from_standby;
  }
  if (update.asks_server && update.is_listed) {
    record.is_synchronous =
        context_.server.do_commits_wait(cancellation_).value_or(record.is_synchronous);
  }
  record.host = base::host_name();
  if (!claim_.place().is_in_repository) record.spool_path = claim_.place().path;
  // Neither a restart nor damage may hide how far the archive has already reached.
  auto reach = stored_end_;
  for (const auto other :
       {Position{last_record_->timeline, last_record_->stored_end}, damaged_end_})
    if (reach.timeline == Timeline{} || reach.timeline == other.timeline)
      reach = std::max(reach, other);
  record.timeline = reach.timeline;
  record.stored_end = reach.lsn;
  store_receiver_record(archive, record);
  last_record_ = record;
}

void Uploader::store_histories(const WalArchive& archive) {
  for (const auto& [timeline, text] : reader_.histories()) {
    if (stored_histories_.contains(timeline)) continue;
    const auto name = postgres::history_name(timeline);
    if (archive.store_file(name, base::as_bytes(text)) == Stored::contradiction) {
      throw Refusal(
          base::ErrorKind::failed,
          fmt::format("the repository's {} differs from the server's", name),
          "two servers were promoted to one timeline: if this is the real one, run 'barge "
          "backup --adopt' on it");
    }
    stored_histories_.insert(timeline);
  }
}

void Uploader::store_open_segment(const WalArchive& archive, Position end, bool is_thorough) {
  const SegmentId id{end.timeline, archive.segment_size().start_of(end.lsn)};
  const auto stored =
      std::max(stored_end_.timeline == id.timeline ? stored_end_.lsn : Lsn{}, id.start);
  if (stored >= end.lsn) return;
  auto bytes = reader_.read_raw({id}, end.lsn - id.start);
  directory_.check_in_place();
  if (!bytes) return;
  postgres::WalScanner scanner;
  auto summary = summarise(scanner, id.start, bytes->bytes());
  if (!summary.is_complete && !scanner.reached_end_of_input() &&
      !postgres::ends_a_switch(bytes->bytes())) {
    if (!repair(archive, {id}, *bytes)) damaged_end_ = end;
    summary = summarise(id.start, bytes->bytes());
  }
  if (id.start + summary.valid_bytes <= stored) return;
  if (claim_.place().is_in_repository) {
    stored_end_ = {id.timeline, id.start + summary.valid_bytes};
    return;
  }
  // A continued record's type is unknown, so upload it.
  const bool ends_a_record =
      stored == id.start &&
      postgres::read_segment_header(bytes->bytes()).value().continued_bytes > 0;
  if (!is_thorough && !ends_a_record && summary.significant_end.value_or(stored) <= stored) return;
  const auto valid = bytes->bytes().first(summary.valid_bytes);
  record_stored(archive, id, valid, summary,
                archive.store(id, valid, summary, OnContradiction::keep_both));
  ++context_.counters.open_uploads;
}

}  // namespace barge::walstream

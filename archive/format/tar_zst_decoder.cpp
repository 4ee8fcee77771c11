#include "archive/format/tar_zst_decoder.h"

#include <fmt/core.h>

#include <algorithm>

#include <limits>
#include <utility>
#include "archive/format/pax_parser.h"
#include "archive/format/ustar.h"
#include "base/checksum.h"
#include "base/compression.h"
#include "base/damage.h"

namespace barge::archive {
namespace {

constexpr std::uint64_t prefetch_distance_bytes = 32 * base::mebibyte;

// Calls `visit` for each entry of the index at the input's position, and returns the end mark.
template <typename Visit>
EndMark read_index(base::BufferedInput& input, std::uint64_t& record_offset, Visit visit) {
  while (true) {
    record_offset = input.position();
    const SkippableRecord record(input);
    if (record.kind() != RecordKind::index) return EndMark::from(record);
    for (auto body = record.body(RecordKind::index); !body.empty();) visit(IndexEntry::from(body));
  }
}

}  // namespace

// Damage is reported only in `finish`, because the damaged file's name is not known earlier.
class TarZstDecoder::FrameJob : public Job {
 public:
  explicit FrameJob(TarZstDecoder& decoder) : decoder_(decoder) {}

  void load() override {
    if (failure) return;
    try {
      if (unread) read();
      decode();
    } catch (const base::Error& error) {
      failure = error;
    }
  }

  Batch finish() override {
    if (decoder_.losses_ != nullptr) return decoder_.salvage(*this);
    if (failure) decoder_.locator_.rethrow(*failure, offset);
    try {
      return decoder_.assemble(*this);
    } catch (const base::Error& error) {
      decoder_.locator_.rethrow(error, offset);
    }
  }

  std::uint64_t offset = 0;
  // The rest of the compressed frame, if `load` is to read it.
  std::optional<base::Extent> unread;
  std::optional<base::Error> failure;
  FrameHeader header;
  base::Buffer compressed;
  base::Buffer tar;
  base::Bytes continued;
  std::vector<PaxMember> members;
  // These describe the index and the end mark, which follow the last frame.
  std::uint64_t index_offset = 0;
  std::uint64_t index_digest = 0;
  EndMark end_mark;

 private:
  void read() {
    const auto& input = *decoder_.input_.shared();
    const auto range = unread.value();
    // Otherwise the kernel would read ahead within `next`, on one core.
    if (!decoder_.selected_)
      input.prefetch({offset + prefetch_distance_bytes, range.end() - offset});
    if (input.read_at(range.offset, compressed.extend(range.length)) < range.length)
      base::throw_damaged("it is cut short");
  }

  void decode() {
    if (base::xxh3(compressed.bytes()) != header.checksum) {
      base::throw_damaged("a frame does not match its checksum");
    }
    tar = base::decompress(compressed.bytes(), header.tar_bytes);
    compressed = {};
    if (header.last) {
      if (base::as_text(tar.bytes()) == std::string(ustar::end_bytes, '\0')) return;
      base::throw_damaged("the last frame is not the end of a tar stream");
    }
    base::FieldReader stream(tar.bytes());
    continued = stream.take(header.continued_bytes);
    stream.take(ustar::padding_after(continued.size()));
    members = parse_pax(stream.rest());
  }

  TarZstDecoder& decoder_;
};

TarZstDecoder::TarZstDecoder(base::BufferedInput& input, const Selection& selection, Losses* losses)
    : input_(input), losses_(losses), locator_(input.description()) {
  try {
    read_opening(input_);
  } catch (const base::Error& error) {
    if (losses_ == nullptr || error.kind() != base::ErrorKind::damaged) locator_.rethrow(error, 0);
  }
  if (losses_ == nullptr && !selection.is_everything() && input_.size()) select_frames(selection);
}

void TarZstDecoder::select_frames(const Selection& selection) {
  const auto size = input_.size().value_or(0);
  std::uint64_t offset = size - std::min<std::uint64_t>(size, EndMark::record_bytes);
  try {
    input_.seek(offset);
    input_.seek(std::min(EndMark::from(SkippableRecord(input_)).index_offset, size));
    read_index(input_, offset, [&](const IndexEntry& entry) {
      if (!selection.overlaps(entry.lowest, entry.highest)) return;
      base::Buffer record;
      base::put(record, std::min(entry.offset, size));
      selected_offsets_.append(record.bytes());
    });
  } catch (const base::Error& error) {
    if (error.kind() != base::ErrorKind::damaged) throw;
    throw base::Error(error.kind(),
                      fmt::format("{} is damaged at offset {}: its index is cut off or wrong",
                                  input_.description(), offset),
                      "to save what lies before the damage, pipe the archive into barge, which "
                      "reads it in order");
  }
  selected_.emplace(selected_offsets_, base::Extent{0, selected_offsets_.size()});
}

bool TarZstDecoder::seek_to_selected_frame() {
  const auto record = selected_ ? selected_->next() : std::nullopt;
  if (record) input_.seek(base::FieldReader(*record).get<std::uint64_t>());
  return record.has_value();
}

std::unique_ptr<BatchSource::Job> TarZstDecoder::next() {
  if (ended_ || (selected_ && !seek_to_selected_frame())) return nullptr;
  auto job = std::make_unique<FrameJob>(*this);
  if (losses_ != nullptr) {
    find_next_frame(*job);
    return job;
  }
  try {
    read_frame(*job);
    if (job->header.last) read_index_and_end(*job);
  } catch (const base::Error& error) {
    if (error.kind() != base::ErrorKind::damaged) throw;
    job->failure = error;
  }
  ended_ = job->failure || job->header.last;
  return job;
}

void TarZstDecoder::read_frame(FrameJob& job) {
  job.offset = input_.position();
  job.header = FrameHeader::from(SkippableRecord(input_));
  if (job.header.number < next_number_ ||
      (job.header.number > next_number_ && !selected_ && losses_ == nullptr)) {
    base::throw_damaged(
        fmt::format("frame {} stands where frame {} belongs", job.header.number, next_number_));
  }
  next_number_ = job.header.number + 1;
  const std::size_t bytes = job.header.compressed_bytes;
  const bool jobs_can_read = input_.shared() != nullptr && losses_ == nullptr && !job.header.last;
  input_.read_into(job.compressed, jobs_can_read ? std::min(bytes, input_.peek(0).size()) : bytes);
  if (job.compressed.size() == bytes) return;
  job.unread = {input_.position(), bytes - job.compressed.size()};
  input_.jump(job.unread->end(), FrameHeader::record_bytes);
}

// If the input ends first, the job gets a failure and counts as the last frame.
void TarZstDecoder::find_next_frame(FrameJob& job) {
  do {
    skip_to_frame_record(input_);
    ended_ = input_.at_end();
    job.compressed = {};
  } while (!ended_ && base::damage_in([&] { read_frame(job); }));
  if (ended_) {
    job.failure.emplace(base::ErrorKind::damaged, "the archive is cut short");
    job.header = {.number = std::numeric_limits<std::uint32_t>::max(), .last = true};
  }
  ended_ = job.header.last;
}

void TarZstDecoder::read_index_and_end(FrameJob& job) {
  job.index_offset = input_.position();
  std::uint64_t record_offset = 0;
  try {
    job.end_mark = read_index(input_, record_offset, [&](const IndexEntry& entry) {
      job.index_digest = entry.digest(job.index_digest);
    });
    record_offset = input_.position();
    if (!input_.at_end()) base::throw_damaged("more data follows its end mark");
  } catch (const base::Error&) {
    job.offset = record_offset;
    throw;
  }
}

Batch TarZstDecoder::assemble(FrameJob& job) {
  Batch batch;
  const bool follows_gap = job.header.number != expected_number_;
  expected_number_ = job.header.number + 1;
  if (follows_gap) {
    // A file that spans the gap was not selected.
    cursor_.reset();
    is_after_gap_ = true;
  }
  if (cursor_) {
    if (job.continued.empty() || job.continued.size() > cursor_->remaining_bytes() ||
        job.header.continued_offset != cursor_->offset()) {
      base::throw_damaged("a frame does not continue where the previous frame stopped");
    }
    add_pieces(job.continued, false, batch);
  } else if (!job.continued.empty() && !is_after_gap_) {
    base::throw_damaged("a frame continues a file that has ended");
  }
  if (cursor_ && !job.members.empty()) base::throw_damaged("a file stops before its end");
  for (auto& member : job.members) {
    is_after_gap_ = false;
    open_entry_ = std::move(member.entry);
    cursor_.emplace(*open_entry_);
    add_pieces(member.data, true, batch);
  }

  if (job.header.last) {
    check_end(job);
  } else if (!batch.pieces.empty()) {
    totals_.count(job.header, batch);
    index_digest_ = IndexEntry::of(batch, job.offset).digest(index_digest_);
    locator_.reach(open_entry_->path, !cursor_);
  }
  batch.storage = std::move(job.tar);
  return batch;
}

// Fills the open file's content up to the offset `end`.
void TarZstDecoder::fill_open_file(std::uint64_t end, Batch& batch) {
  while (cursor_ && cursor_->offset() < end) {
    const auto range = cursor_->take(std::min(end - cursor_->offset(), batch_bytes));
    const bool is_last = cursor_->remaining_bytes() == 0;
    batch.pieces.push_back(
        {open_entry_, range.offset, lost_bytes_filler().first(range.length), false, is_last});
    losses_->add(open_entry_->path, range);
    if (is_last) cursor_.reset();
  }
}

Batch TarZstDecoder::salvage(FrameJob& job) {
  Batch batch;
  if (job.failure && !job.header.last) return batch;
  const auto lost_frames =
      job.header.number - std::exchange(expected_number_, job.header.number + 1);
  if (lost_frames > 0) {
    // A frame has at most a batch of content. So a file with more to come than that is still the
    // same file.
    const bool goes_on = cursor_ && !job.continued.empty() &&
                         (cursor_->remaining_bytes() - 1) / batch_bytes >= lost_frames;
    fill_open_file(
        goes_on ? job.header.continued_offset : std::numeric_limits<std::uint64_t>::max(), batch);
    if (!goes_on && !lost_after_) lost_after_ = open_entry_ ? open_entry_->path.text() : ".";
  }
  if (cursor_ && !job.continued.empty() && job.header.continued_offset == cursor_->offset())
    add_pieces(job.continued.first(std::min(job.continued.size(), cursor_->remaining_bytes())),
               false, batch);
  for (auto& member : job.members) {
    fill_open_file(std::numeric_limits<std::uint64_t>::max(), batch);
    if (lost_after_)
      losses_->add_entries(*std::exchange(lost_after_, {}), member.entry->path.text());
    if (losses_->add_if_link_to_lost(*member.entry)) continue;
    open_entry_ = std::move(member.entry);
    cursor_.emplace(*open_entry_);
    add_pieces(member.data, true, batch);
  }
  if (job.header.last) {
    fill_open_file(std::numeric_limits<std::uint64_t>::max(), batch);
    if (lost_after_) losses_->add_entries(*lost_after_, "");
  }
  batch.storage = std::move(job.tar);
  return batch;
}

void TarZstDecoder::add_pieces(base::Bytes data, bool first, Batch& batch) {
  auto& cursor = cursor_.value();
  do {
    const auto range = cursor.take(data.size());
    batch.pieces.push_back({open_entry_, range.offset, data.first(range.length), first,
                            cursor.remaining_bytes() == 0});
    data = data.subspan(range.length);
    first = false;
  } while (!data.empty());
  if (cursor.remaining_bytes() == 0) cursor_.reset();
}

void TarZstDecoder::check_end(const FrameJob& job) const {
  auto expected = totals_;
  expected.index_offset = job.index_offset;
  if (job.end_mark != expected) base::throw_damaged("its totals do not match its frames");
  if (job.index_digest != index_digest_) base::throw_damaged("its index does not match its frames");
}

}  // namespace barge::archive

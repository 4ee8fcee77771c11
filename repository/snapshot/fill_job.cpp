#include "repository/snapshot/fill_job.h"

#include <fmt/core.h>

#include <algorithm>

#include <utility>
#include "repository/object.h"

namespace barge::repository {

base::Bytes slice_of_frame(const base::Buffer& content, base::Extent range) {
  if (range.end() > content.size()) base::throw_damaged("a run lies outside its frame");
  return content.bytes().subspan(range.offset, range.length);
}

void rethrow_for_file(const base::Error& error, const archive::RelativePath& path) {
  if (error.kind() != base::ErrorKind::damaged) throw;
  throw_reworded(
      error,
      fmt::format("cannot read {} from the backup: {}", base::quote(path.text()), error.what()),
      "'barge verify --repo' shows which backups are valid, 'barge repair' may make this one "
      "whole, and --salvage gets what is left of it");
}

void tolerate_damage(const base::Error& error, archive::Losses* losses) {
  if (losses == nullptr || error.kind() != base::ErrorKind::damaged) throw;
  if (const auto* const found = dynamic_cast<const DamageFound*>(&error))
    losses->add_cause(found->mark);
}

base::Bytes SharedFrame::slice(base::Extent range) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (!content_) {
    try {
      content_ = std::exchange(stored_, {}).content();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      throw;
    }
  }
  return slice_of_frame(*content_, range);
}

void FillJob::add_piece(archive::Piece piece, std::uint64_t length) {
  weight_ += length + (piece.first ? archive::overhead_bytes(*piece.entry) : 0);
  if (piece.first) storage_bytes_ += archive::usual_header_bytes;
  spaces_.push_back({storage_bytes_, length});
  storage_bytes_ += base::round_up(length, archive::content_alignment);
  batch_.pieces.push_back(std::move(piece));
}

void FillJob::add_run(const Run& run, std::shared_ptr<SharedFrame> frame) {
  copies_.push_back({batch_.pieces.size() - 1,
                     spaces_.back().offset + (run.range.offset - batch_.pieces.back().offset),
                     std::move(frame),
                     {run.place ? run.place->offset : 0, run.range.length}});
}

void FillJob::add_lost(base::Extent range) {
  add_run({range}, nullptr);
  copies_.back().is_lost = true;
}

void FillJob::fill_lost(const Copy& copy, base::MutableBytes space) const {
  const auto& piece = batch_.pieces[copy.piece];
  std::copy_n(archive::lost_bytes_filler().data(), space.size(), space.data());
  losses_->add(piece.entry->path,
               {piece.offset + (copy.destination - spaces_[copy.piece].offset), space.size()});
}

void FillJob::load() {
  const auto storage = batch_.allocate(storage_bytes_);
  for (auto& copy : copies_) {
    const auto space = storage.subspan(copy.destination, copy.source.length);
    if (!copy.frame) {
      std::ranges::fill(space, std::byte{0});
      if (copy.is_lost) fill_lost(copy, space);
      continue;
    }
    try {
      // GCC 12 compiles ranges::copy of a span into a loop over single bytes.
      std::copy_n(copy.frame->slice(copy.source).data(), space.size(), space.data());
    } catch (const base::Error& error) {
      if (losses_ == nullptr) rethrow_for_file(error, batch_.pieces[copy.piece].entry->path);
      tolerate_damage(error, losses_);
      fill_lost(copy, space);
    }
    copy.frame.reset();
  }
  for (std::size_t i = 0; i < spaces_.size(); ++i)
    batch_.pieces[i].data = storage.subspan(spaces_[i].offset, spaces_[i].length);
}

}  // namespace barge::repository

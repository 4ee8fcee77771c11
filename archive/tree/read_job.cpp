#include "archive/tree/read_job.h"

#include <algorithm>

namespace barge::archive {

ReadJob::~ReadJob() {
  if (fetched_.valid()) fetched_.wait();
}

bool ReadJob::has_room_for(std::uint64_t bytes) const {
  return empty() || (planned_bytes_ + bytes <= batch_bytes && reads_.size() < most_reads_);
}

void ReadJob::add(Piece piece, std::uint64_t length, OpenedEntry& opened) {
  planned_bytes_ += length + (piece.first ? overhead_bytes(*piece.entry) : 0);
  if (length > 0) {
    const base::Extent range{piece.offset, length};
    reads_.push_back({batch_.pieces.size(), range, opened.file,
                      opened.survey ? std::move(*opened.survey) : opened.file->survey(range)});
  }
  batch_.pieces.push_back(std::move(piece));
}

void ReadJob::start_fetching(engine::IoPool& workers) {
  if (std::ranges::all_of(reads_, [](const Read& read) { return read.survey.all_cached(); }))
    return;
  // Allocate on this thread, because malloc would keep a few batches' worth of memory in each
  // worker's arena.
  allocate(base::direct_alignment);
  fetched_ = workers.submit([this] { fetch(); });
}

void ReadJob::allocate(std::size_t alignment) {
  std::vector<std::size_t> starts;
  starts.reserve(reads_.size());
  std::size_t end = 0;
  for (std::size_t piece = 0; piece < batch_.pieces.size(); ++piece) {
    if (batch_.pieces[piece].first) end += usual_header_bytes;
    if (starts.size() == reads_.size() || reads_[starts.size()].piece != piece) continue;
    const auto length = reads_[starts.size()].range.length;
    // The padding of a direct read also serves as room for the next header.
    end = starts.emplace_back(base::round_up(end, alignment)) +
          base::round_up(length, content_alignment);
  }
  auto space = batch_.allocate(base::round_up(end, alignment) + alignment);
  if (alignment > content_alignment) {
    space = space.subspan(-reinterpret_cast<std::uintptr_t>(space.data()) % alignment);
  }
  for (std::size_t i = 0; i < reads_.size(); ++i) {
    reads_[i].space = space.subspan(starts[i], base::round_up(reads_[i].range.length, alignment));
  }
}

void ReadJob::fetch() {
  std::vector<base::DirectRead> direct;
  std::vector<Read*> owners;
  for (auto& read : reads_) {
    const bool can_read_directly =
        read.survey.none_cached() && read.range.offset % base::direct_alignment == 0;
    if (const int file = can_read_directly ? read.file->direct_descriptor() : -1; file >= 0) {
      direct.push_back({file, read.range.offset, read.space});
      owners.push_back(&read);
    }
  }
  base::read_directly(direct);
  for (std::size_t i = 0; i < direct.size(); ++i) {
    owners[i]->done = direct[i].count >= owners[i]->range.length;
    if (!owners[i]->done) owners[i]->file->give_up_direct_reads();
  }
  for (const auto& read : reads_) {
    if (!read.done) read.file->request(read.survey);
  }
}

void ReadJob::load() {
  if (fetched_.valid()) {
    fetched_.get();
  } else {
    allocate(content_alignment);
  }
  for (auto& read : reads_) {
    const auto bytes = read.space.first(read.range.length);
    const bool whole = read.done || read.file->read(read.range.offset, bytes, read.survey);
    if (!options_.expects_changes) read.file->warn_if_changed(whole, events_);
    read.file.reset();
    auto& piece = batch_.pieces[read.piece];
    piece.data = bytes;
    if (options_.policy != nullptr)
      options_.policy->inspect(*piece.entry, piece.offset, bytes, whole);
  }
}

}  // namespace barge::archive

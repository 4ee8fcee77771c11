#include "repository/snapshot/block_deduplicator.h"
#include "base/zeros.h"

#include <algorithm>
#include <array>
#include <utility>

namespace barge::repository {
namespace {

// Consumes the blocks that start at or before `range`, and returns those that start with it.
std::span<const KnownBlock> take_candidates(std::span<const KnownBlock>& known,
                                            base::Extent range) {
  const auto first = std::ranges::find_if(
      known, [&](const KnownBlock& each) { return each.range.offset >= range.offset; });
  const auto end = std::find_if(
      first, known.end(), [&](const KnownBlock& each) { return each.range.offset > range.offset; });
  known = {end, known.end()};
  return {first, end};
}

// Consumes the origins that end before `range` does. Returns zero unless one origin covers `range`.
std::uint64_t take_origin(std::span<const archive::Origin>& origins, base::Extent range) {
  while (!origins.empty() && origins.front().range.end() < range.end())
    origins = origins.subspan(1);
  return !origins.empty() && origins.front().range.offset <= range.offset ? origins.front().tag : 0;
}

}  // namespace

void BlockDeduplicator::add(const archive::Piece& piece, std::span<const KnownBlock> known,
                            std::vector<DraftRun>& runs) {
  std::span origins(piece.origins);
  for (std::size_t done = 0; done < piece.data.size();) {
    const auto range = first_block_of({piece.offset + done, piece.data.size() - done});
    const auto block = piece.data.subspan(done, range.length);
    const bool has_content = !base::is_zeros(block);
    const auto hash = has_content ? base::xxh3_128(block, hash_seed_) : base::Hash128();
    const auto candidates = take_candidates(known, range);
    const auto same = std::ranges::find_if(candidates, [&](const KnownBlock& each) {
      return each.range == range && each.hash == hash && each.place.has_value() == has_content;
    });
    if (watch_ && same != candidates.begin() && candidates.front().is_watched)
      watch_(*piece.entry, range.offset, block);
    DraftRun draft{{range}};
    if (has_content) {
      draft =
          same != candidates.end() ? DraftRun{{range, same->place}} : add_new(range, block, hash);
      draft.run.origin = take_origin(origins, range);
    }
    if (done == 0 || runs.back().frame != draft.frame || !runs.back().run.absorb(draft.run))
      runs.push_back(draft);
    done += range.length;
  }
}

DraftRun BlockDeduplicator::add_new(base::Extent range, base::Bytes block,
                                    const base::Hash128& hash) {
  if (content_.size() + block.size() > usual_frame_content_bytes) compress();
  const BlockPlace place{.offset = static_cast<std::uint32_t>(content_.size()),
                         .number = static_cast<std::uint32_t>(blocks_.hashes.size())};
  content_.reserve(usual_frame_content_bytes);
  content_.append(block);
  blocks_.hashes.push_back(hash);
  blocks_.lengths.push_back(static_cast<std::uint16_t>(block.size()));
  return {{range, place}, frames_.size()};
}

void BlockDeduplicator::compress() {
  if (content_.empty()) return;
  frames_.push_back({Frame::of_pages(content_.bytes()), std::exchange(blocks_, {})});
  // The compressor has reserved room for its worst case.
  frames_.back().frame.payload.shrink_to_fit();
  content_.truncate(0);
}

std::vector<BlockFrame> BlockDeduplicator::frames() && {
  compress();
  return std::move(frames_);
}

}  // namespace barge::repository

#include "repository/snapshot/block_deduplicator.h"

#include <array>
#include <cstring>
#include <utility>

namespace barge::repository {
namespace {

bool is_zeros(base::Bytes block) {
  static constexpr std::array<std::byte, snapshot_block_bytes> zeros{};
  return std::memcmp(block.data(), zeros.data(), block.size()) == 0;
}

// Advances `known` past the blocks that do not match.
const KnownBlock* find(std::span<const KnownBlock>& known, base::Extent range,
                       const base::Hash128& hash) {
  for (; !known.empty() && known.front().range.offset <= range.offset; known = known.subspan(1)) {
    if (known.front().range == range && known.front().hash == hash) return known.data();
  }
  return nullptr;
}

}  // namespace

void BlockDeduplicator::add(const archive::Piece& piece, std::span<const KnownBlock> known,
                            std::vector<DraftRun>& runs) {
  for (std::size_t done = 0; done < piece.data.size();) {
    const auto range = first_block_of({piece.offset + done, piece.data.size() - done});
    const auto block = piece.data.subspan(done, range.length);
    DraftRun draft{{range}};
    if (!is_zeros(block)) {
      const auto hash = base::xxh3_128(block, hash_seed_);
      const auto* const same = find(known, range, hash);
      draft = same != nullptr ? DraftRun{{range, same->place}} : add_new(range, block, hash);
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
  content_.truncate(0);
}

std::vector<BlockFrame> BlockDeduplicator::frames() && {
  compress();
  return std::move(frames_);
}

}  // namespace barge::repository

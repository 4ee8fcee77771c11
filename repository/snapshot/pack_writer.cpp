#include "repository/snapshot/pack_writer.h"

#include <cassert>
#include <utility>

namespace barge::repository {
namespace {

// This limit keeps a pack's table small when the blocks compress very well.
constexpr std::size_t full_pack_blocks = 32'768;

}  // namespace

void PlacedFrame::seal() {
  const auto content_bytes = blocks.frame.content_bytes;
  sealed = sealer->seal(std::exchange(blocks.frame, {.content_bytes = content_bytes}),
                        place.frame.offset, Secrecy::content, FramePlace::inner);
}

PlacedFrame PackPlanner::place(BlockFrame blocks) {
  if (!sealer_) {
    next_ = {next_.pack.next()};
    sealer_ = repository_.sealer(pack_name(next_.pack));
  }
  auto place = next_;
  place.frame.length = sealer_->sealed_bytes(blocks.frame, Secrecy::content);
  next_.frame.offset = place.frame.end();
  next_.number += static_cast<std::uint32_t>(blocks.blocks.hashes.size());
  return {std::move(blocks), place, sealer_};
}

PackEnd PackPlanner::close_if_full(std::uint64_t advised_bytes) {
  if (!sealer_ || (next_.frame.offset < std::min(pack_bytes_, advised_bytes) &&
                   next_.number < full_pack_blocks))
    return PackEnd::none;
  sealer_.reset();
  early_bytes_ += next_.frame.offset;
  early_blocks_ += next_.number;
  if (early_bytes_ < pack_bytes_ && early_blocks_ < full_pack_blocks) return PackEnd::early;
  close();
  return PackEnd::full;
}

void PackPlanner::close() {
  sealer_.reset();
  early_bytes_ = early_blocks_ = 0;
}

void PackWriter::add(const PlacedFrame& frame) {
  if (!object_) {
    id_ = frame.place.pack;
    object_.emplace(uploads_.begin_pack(pack_name(id_)), frame.sealer);
  }
  assert(frame.place.pack == id_ && frame.place.frame.offset == object_->size());
  uploads_.append(*object_, frame.sealed);
  table_.append(frame.blocks.blocks);
  uses_[id_].content_bytes += frame.blocks.frame.content_bytes;
}

void PackWriter::close() {
  if (!object_) return;
  uses_[id_].table =
      uploads_.append(*object_, Frame::of(std::exchange(table_, {}).encode().bytes()),
                      Secrecy::metadata, FramePlace::last);
  uploads_.commit(std::move(*object_));
  object_.reset();
}

}  // namespace barge::repository

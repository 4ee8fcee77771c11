#include "repository/snapshot/frame_cache.h"

namespace barge::repository {
namespace {

// A slot takes memory even if its fetch fails.
constexpr std::uint64_t empty_slot_bytes = base::kibibyte;

}  // namespace

std::span<const Run> ParsedPiece::leading_runs() const {
  return std::span(runs).first(entries.empty() ? runs.size() : runs_before.front());
}

std::span<const Run> ParsedPiece::runs_of(std::size_t entry) const {
  const auto end = entry + 1 < entries.size() ? runs_before[entry + 1] : runs.size();
  return std::span(runs).first(end).subspan(runs_before[entry]);
}

std::shared_ptr<const base::Buffer> FrameCache::get_blocks(ObjectId pack, base::Extent frame,
                                                           ReadAhead& source) {
  const auto name = pack_name(pack);
  const auto slot = find_or_add({name.text(), frame.offset});
  const std::lock_guard lock(slot->mutex);
  if (!slot->blocks) {
    charge(*slot, empty_slot_bytes);
    slot->blocks = std::make_shared<const base::Buffer>(source.fetch(name, frame).content());
    charge(*slot, slot->blocks->size());
  }
  return slot->blocks;
}

std::shared_ptr<const ParsedPiece> FrameCache::get_piece(const IndexPiece& piece,
                                                         ReadAhead& source) {
  const auto name = index_name(piece.object);
  const auto slot = find_or_add({name.text(), piece.frame.offset});
  const std::lock_guard lock(slot->mutex);
  if (slot->piece) return slot->piece;
  charge(*slot, empty_slot_bytes);
  const auto content = source.fetch(name, piece.frame).content();
  auto parsed = std::make_shared<ParsedPiece>();
  for (base::FieldReader fields(content.bytes()); !fields.empty();) {
    auto item = get_item(fields);
    if (const auto* const run = std::get_if<Run>(&item)) {
      parsed->runs.push_back(*run);
      continue;
    }
    parsed->entries.push_back(std::get<std::shared_ptr<const archive::Entry>>(std::move(item)));
    parsed->runs_before.push_back(parsed->runs.size());
  }
  charge(*slot, content.size() + parsed->entries.size() * sizeof(archive::Entry) +
                    parsed->runs.size() * sizeof(Run));
  return slot->piece = std::move(parsed);
}

std::shared_ptr<FrameCache::Slot> FrameCache::find_or_add(Key key) {
  const std::lock_guard lock(mutex_);
  if (const auto known = by_key_.find(key); known != by_key_.end()) {
    slots_.splice(slots_.begin(), slots_, known->second);
  } else {
    slots_.push_front(std::make_shared<Slot>(key));
    by_key_[std::move(key)] = slots_.begin();
  }
  return slots_.front();
}

void FrameCache::charge(Slot& slot, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto known = by_key_.find(slot.key);
  if (known == by_key_.end() || known->second->get() != &slot) return;  // The slot was evicted.
  slot.bytes += bytes;
  for (used_bytes_ += bytes; used_bytes_ > memory_bytes_; slots_.pop_back()) {
    used_bytes_ -= slots_.back()->bytes;
    by_key_.erase(slots_.back()->key);
  }
}

}  // namespace barge::repository

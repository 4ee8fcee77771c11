#include "repository/repair/block_mover.h"

#include "base/damage.h"
#include "base/memory_budget.h"
#include "repository/snapshot/fill_job.h"

namespace barge::repository {

BlockMover::BlockMover(Uploads& uploads)
    : repository_(uploads.repository()),
      planner_(repository_, usual_pack_bytes),
      writer_(uploads, uses_),
      hashes_(repository_, base::memory_share(base::MemoryUse::packs)),
      frames_(4 * base::mebibyte) {}

std::optional<BlockPlace> BlockMover::find(const BlockPlace& from) const {
  auto found = moved_.upper_bound({from.pack, from.number});
  if (found == moved_.begin()) return std::nullopt;
  const auto& stretch = (--found)->second;
  const auto skipped = from.number - stretch.from.number;
  if (stretch.from.pack != from.pack || skipped >= stretch.count) return std::nullopt;
  return BlockPlace{stretch.to.pack, stretch.to.frame,
                    stretch.to.offset + (from.offset - stretch.from.offset),
                    stretch.to.number + skipped};
}

std::optional<base::Hash128> BlockMover::hash_of(const BlockPlace& place, const PackUse& use) {
  std::optional<base::Hash128> hash;
  if (packs_without_table_.contains(place.pack)) return hash;
  if (base::damage_in([&] { hash = hashes_.hash_of(place.pack, use.table, place.number); }))
    packs_without_table_.insert(place.pack);
  return hash;
}

// The result is empty if the run's frame is lost, or the key cannot read it.
base::Buffer BlockMover::read_own(const Run& run) {
  base::Buffer bytes;
  const auto& place = run.place.value();
  const std::pair key(place.pack, place.frame.offset);
  if (!repository_.can_read_content() || lost_frames_.contains(key)) return bytes;
  const auto problem = base::damage_in([&] {
    ReadAhead source(repository_, 0);
    bytes.append(slice_of_frame(*frames_.get_blocks(place.pack, place.frame, source),
                                {place.offset, run.range.length}));
  });
  if (problem) lost_frames_.insert(key);
  return bytes;
}

void BlockMover::move(const std::string& section, const archive::RelativePath& path, Run run,
                      const PackUse& use, const std::function<std::vector<Donor>()>& find_donors) {
  const auto range = run.range;
  std::vector<Run> wanted;
  for (auto rest = run; rest.range.length > 0;) {
    const auto block = rest.take(first_block_of(rest.range).length);
    if (!find(block.place.value())) wanted.push_back(block);
  }
  const auto take_from = [&](const base::Buffer& bytes, bool is_trusted) {
    std::erase_if(wanted, [&](const Run& block) {
      if (block.range.end() - range.offset > bytes.size()) return false;
      const auto content =
          bytes.bytes().subspan(block.range.offset - range.offset, block.range.length);
      const auto hash = base::xxh3_128(content, repository_.hash_seed());
      const auto expected = hash_of(*block.place, use);
      if (expected ? hash != *expected : !is_trusted) return false;
      add(*block.place, content, hash);
      return true;
    });
  };
  if (!wanted.empty()) take_from(read_own(run), true);
  if (wanted.empty()) return;
  for (const auto& donor : find_donors()) {
    if (wanted.empty() || (!donor.is_same_backup && !hash_of(*run.place, use))) return;
    base::damage_in([&] {
      if (const auto bytes = donor.view->read(section, path, range))
        take_from(*bytes, donor.is_same_backup);
    });
  }
}

void BlockMover::add(const BlockPlace& from, base::Bytes block, const base::Hash128& hash) {
  if (content_.size() + block.size() > usual_frame_content_bytes) flush();
  const auto* const last = pending_.empty() ? nullptr : &pending_.back();
  if (last == nullptr || last->from.pack != from.pack || last->from.frame != from.frame ||
      last->from.number + last->count != from.number) {
    pending_.push_back({0,
                        from,
                        {.offset = static_cast<std::uint32_t>(content_.size()),
                         .number = static_cast<std::uint32_t>(table_.hashes.size())}});
  }
  ++pending_.back().count;
  content_.append(block);
  table_.hashes.push_back(hash);
  table_.lengths.push_back(static_cast<std::uint16_t>(block.size()));
}

void BlockMover::flush() {
  if (content_.empty()) return;
  auto frame = planner_.place({Frame::of_pages(content_.bytes()), std::exchange(table_, {})});
  content_.truncate(0);
  frame.seal();
  writer_.add(frame);
  if (planner_.close_if_full(UINT64_MAX) != PackEnd::none) writer_.close();
  for (auto stretch : std::exchange(pending_, {})) {
    stretch.to = {frame.place.pack, frame.place.frame, stretch.to.offset,
                  frame.place.number + stretch.to.number};
    moved_[{stretch.from.pack, stretch.from.number}] = stretch;
  }
}

void BlockMover::close() {
  flush();
  planner_.close();
  writer_.close();
}

std::vector<Run> BlockMover::follow(Run run) const {
  std::vector<Run> runs;
  while (run.range.length > 0) {
    auto block = run.take(first_block_of(run.range).length);
    if (const auto place = find(block.place.value())) block.place = place;
    if (runs.empty() || !runs.back().absorb(block)) runs.push_back(block);
  }
  return runs;
}

}  // namespace barge::repository

#include "repository/snapshot/comparison.h"
#include "base/memory_budget.h"

#include <algorithm>

namespace barge::repository {
namespace {

constexpr int tables_ahead = 3;

// A pack's table has up to 576 KiB, and a small range in a patch has nearly always changed. So such
// a range of a large file is not looked up.
bool is_worth_a_lookup(const archive::Piece& piece) {
  return piece.change != archive::Change::patch || piece.data.size() >= 64 * base::kibibyte ||
         piece.entry->size < 16 * base::mebibyte ||
         piece.offset + piece.data.size() == piece.entry->size;
}

}  // namespace

Comparison::Comparison(ReusableObjects& reusable)
    : reusable_(reusable),
      hashes_(reusable.repository(), base::memory_share(base::MemoryUse::packs)) {}

void Comparison::begin_section(const std::string& name) {
  parent_indexes_.clear();
  for (const auto& snapshot : reusable_.snapshots()) {
    if (const auto* section = snapshot.find(name))
      parent_indexes_.emplace_back(reusable_, *section);
  }
}

ParentContent Comparison::compare(const archive::Piece& piece) {
  if (piece.first) {
    for (auto& parent_index : parent_indexes_) parent_index.seek(piece.entry->path);
  }
  const bool is_patch = piece.change == archive::Change::patch;
  ParentContent found;
  if (is_patch) found.kept_before = keep_runs(*piece.entry, piece.offset);
  for (auto& parent_index : parent_indexes_) {
    if (piece.data.empty()) break;
    while (parent_index.take_run(piece.offset)) continue;
    while (const auto run = parent_index.take_run(piece.offset + piece.data.size()))
      if (is_worth_a_lookup(piece))
        add_blocks(*run, is_patch && &parent_index == &parent_indexes_.front(), found.blocks);
  }
  if (parent_indexes_.size() > 1)
    std::ranges::stable_sort(found.blocks, {},
                             [](const auto& block) { return block.range.offset; });
  if (is_patch && piece.last) found.kept_after = keep_runs(*piece.entry, piece.entry->size);
  return found;
}

void Comparison::add_blocks(Run run, bool is_watched, std::vector<KnownBlock>& blocks) {
  if (!run.place) {
    while (is_watched && run.range.length > 0)
      blocks.push_back({run.take(first_block_of(run.range).length).range, {}, {}, is_watched});
    return;
  }
  const auto pack = run.place->pack;
  const auto* const use = reusable_.find_pack(pack);
  if (use == nullptr || packs_without_table_.contains(pack)) return;
  // A backup that reads everything meets the packs of an earlier run in the order of their ids.
  if (!is_watched && run.place->number == 0) {
    auto later = pack;
    for (int count = 0; count < tables_ahead; ++count)
      if (const auto* const next = reusable_.find_pack(later = later.next()))
        hashes_.expect(later, next->table);
  }
  try {
    while (run.range.length > 0) {
      const auto place = *run.place;
      blocks.push_back({run.take(first_block_of(run.range).length).range,
                        hashes_.hash_of(pack, use->table, place.number), place, is_watched});
    }
  } catch (const base::Error& error) {
    reusable_.note_failure(pack_name(pack), error);
    packs_without_table_.insert(pack);
  }
}

// The writer fails if these runs and the pieces do not cover the file exactly.
std::vector<DraftRun> Comparison::keep_runs(const archive::Entry& entry, std::uint64_t end) {
  std::vector<DraftRun> runs;
  while (const auto run =
             parent_indexes_.empty() ? std::nullopt : parent_indexes_.front().take_run(end)) {
    if (run->place && reusable_.find_pack(run->place->pack) == nullptr) {
      base::throw_failure("cannot find the blocks of " + base::quote(entry.path.text()) +
                              " in the last backup any more",
                          "run the backup again");
    }
    runs.push_back({*run});
  }
  return runs;
}

}  // namespace barge::repository

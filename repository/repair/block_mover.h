#pragma once

#include "repository/snapshot/pack_writer.h"
#include "repository/snapshot/snapshot_view.h"

namespace barge::repository {

// A backup, of any repository, that may have the same blocks as a damaged backup.
struct Donor {
  const SnapshotView* view = nullptr;
  // It is a copy of the damaged backup, so its blocks are right even without a hash to check them.
  bool is_same_backup = false;
};

// Stores the blocks of damaged packs again, in new packs. Backups that shared a block share its new
// place. One thread at a time.
class BlockMover {
 public:
  // `uploads` must outlive the mover.
  explicit BlockMover(Uploads& uploads);

  // Moves the blocks of `run` that have not been moved. They come from what is left of the run's
  // pack, or else from the same place in the same file of a donor. `use` describes the run's pack.
  void move(const std::string& section, const archive::RelativePath& path, Run run,
            const PackUse& use, const std::function<std::vector<Donor>()>& find_donors);
  // Call this after each backup, so that the next backup finds the moved blocks.
  void flush();
  // Call this before `follow`. It hands the last pack to `uploads`.
  void close();

  // Returns the runs that hold the content of `run` now. A block that was not moved keeps its
  // place.
  std::vector<Run> follow(Run run) const;
  // The packs that have been written.
  const PackUses& packs() const { return uses_; }

 private:
  // Blocks that followed each other in a damaged frame, and do so in a new frame.
  struct Stretch {
    std::uint32_t count = 0;
    BlockPlace from;
    BlockPlace to;
  };
  using BlockKey = std::pair<ObjectId, std::uint32_t>;

  std::optional<BlockPlace> find(const BlockPlace& from) const;
  std::optional<base::Hash128> hash_of(const BlockPlace& place, const PackUse& use);
  base::Buffer read_own(const Run& run);
  void add(const BlockPlace& from, base::Bytes block, const base::Hash128& hash);

  const Repository& repository_;
  PackUses uses_;
  PackPlanner planner_;
  PackWriter writer_;
  HashCache hashes_;
  std::set<ObjectId> packs_without_table_;
  FrameCache frames_;
  std::set<std::pair<ObjectId, std::uint64_t>> lost_frames_;
  // The blocks of the next frame.
  base::Buffer content_;
  PackTable table_;
  std::vector<Stretch> pending_;
  std::map<BlockKey, Stretch> moved_;
};

}  // namespace barge::repository

#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "repository/snapshot/read_ahead.h"
#include "repository/snapshot/run.h"
#include "repository/snapshot/snapshot.h"

namespace barge::repository {

// The items of an index piece, for searching.
struct ParsedPiece {
  std::vector<std::shared_ptr<const archive::Entry>> entries;
  std::vector<Run> runs;
  // For each entry, how many runs come before it.
  std::vector<std::size_t> runs_before;

  // The runs that continue the last file of the previous piece.
  std::span<const Run> leading_runs() const;
  std::span<const Run> runs_of(std::size_t entry) const;
};

// Caches the most recently used decoded frames of one repository. Thread-safe. Threads that want
// the same frame at the same time fetch it only once. A failure is not cached.
class FrameCache {
 public:
  explicit FrameCache(std::uint64_t memory_bytes) : memory_bytes_(memory_bytes) {}

  // A missing frame is fetched through `source`. The results stay valid after the cache drops them.
  std::shared_ptr<const base::Buffer> get_blocks(ObjectId pack, base::Extent frame,
                                                 ReadAhead& source);
  std::shared_ptr<const ParsedPiece> get_piece(const IndexPiece& piece, ReadAhead& source);

 private:
  using Key = std::pair<std::string, std::uint64_t>;
  struct Slot {
    Key key;
    // This mutex is held while the frame is fetched.
    std::mutex mutex;
    std::shared_ptr<const base::Buffer> blocks;
    std::shared_ptr<const ParsedPiece> piece;
    // The slot's share of `used_bytes_`. The cache's mutex guards this field.
    std::uint64_t bytes = 0;
  };
  using Slots = std::list<std::shared_ptr<Slot>>;

  std::shared_ptr<Slot> find_or_add(Key key);
  void charge(Slot& slot, std::uint64_t bytes);

  std::uint64_t memory_bytes_;
  std::mutex mutex_;
  // The most recently used slot is at the front.
  Slots slots_;
  std::map<Key, Slots::iterator> by_key_;
  std::uint64_t used_bytes_ = 0;
};

}  // namespace barge::repository

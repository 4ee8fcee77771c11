#pragma once

// A pack ends in a table with the hash and the length of each of its blocks.

#include <deque>
#include <future>
#include <map>
#include <vector>

#include "base/checksum.h"
#include "repository/snapshot/snapshot.h"

namespace barge::repository {

struct PackTable {
  std::vector<base::Hash128> hashes;
  std::vector<std::uint16_t> lengths;

  // Throws `damaged` if the table is damaged or the pack is missing.
  static PackTable load(const Repository& repository, ObjectId pack, base::Extent frame);
  base::Buffer encode() const;
  void append(const PackTable& more);
};

// Caches the hashes of packs that are each read from front to back. If the tables do not all fit in
// memory, the cache keeps a part of each, so that no table is fetched again for every block. One
// thread at a time.
class HashCache {
 public:
  HashCache(const Repository& repository, std::size_t memory_bytes)
      : repository_(repository), most_hashes_(memory_bytes / sizeof(base::Hash128)) {}

  // Throws the same errors as PackTable::load.
  base::Hash128 hash_of(ObjectId pack, base::Extent table, std::uint32_t block);
  // Starts to fetch a table that will be needed soon, if the store is far.
  void expect(ObjectId pack, base::Extent table);

 private:
  struct Slice {
    std::size_t first = 0;
    std::size_t last_used = 0;
    std::vector<base::Hash128> hashes;
  };

  // Drops the hashes before each slice's last used hash, and keeps at most `most` hashes in each
  // slice.
  void trim(std::size_t most);

  const Repository& repository_;
  std::size_t most_hashes_;
  std::map<ObjectId, Slice> slices_;
  std::size_t held_hashes_ = 0;
  std::deque<std::pair<ObjectId, std::future<PackTable>>> expected_;
};

}  // namespace barge::repository

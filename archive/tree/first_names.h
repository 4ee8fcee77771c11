#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "archive/tree/entry.h"
#include "base/file.h"
#include "base/memory_budget.h"
#include "base/spill_file.h"

namespace barge::archive {

// Remembers the first name of each file that has several. A name whose other names lie outside the
// tree is never forgotten, so the names that do not fit in memory go to disk. One thread at a time.
class FirstNames {
 public:
  explicit FirstNames(std::size_t memory_bytes = base::memory_share(base::MemoryUse::hard_links))
      : free_bytes_(memory_bytes) {}

  // Returns the file's first name, or nothing if `entry` is that.
  std::optional<std::string> meet(const Entry& entry, base::FileIdentity identity,
                                  nlink_t link_count);

 private:
  struct Held {
    std::string path;
    nlink_t names_left;
  };
  // A hash table on disk. When it is half full, a larger table takes the later names.
  struct Table {
    std::uint64_t slot_count;
    std::uint64_t used_slots = 0;
    base::SpillBuffer slots{0};
  };
  struct Slot {
    std::uint64_t hash;
    // The place of the key and the path in `spilled_`. An empty slot has no length.
    base::Extent record;
  };

  // Returns the slot of this hash, or else the empty slot that it would get, and the slot's offset.
  static std::pair<Slot, std::uint64_t> probe(const Table& table, std::uint64_t hash);
  std::optional<std::string> find_spilled(const std::string& key) const;
  void spill(const std::string& key, const std::string& path);

  std::size_t free_bytes_;
  std::map<std::string, Held> held_;
  std::deque<Table> tables_;
  base::SpillBuffer spilled_{64 * base::kibibyte};
};

}  // namespace barge::archive

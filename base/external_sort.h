#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/memory_budget.h"
#include "base/spill_file.h"

namespace barge::base {

// Sorts strings bytewise in bounded memory, and spills to disk if necessary. All calls of `add`
// must come before the first call of `next`. One thread at a time.
class ExternalSort {
 public:
  explicit ExternalSort(std::size_t memory_bytes = memory_share(MemoryUse::sort))
      : memory_bytes_(memory_bytes) {}
  ExternalSort(const ExternalSort&) = delete;

  void add(std::string_view record);
  // Returns the next record in sorted order. The view is valid until the next call.
  std::optional<std::string_view> next();

 private:
  // A record in `packed_`.
  struct Slot {
    // The first eight bytes as a number, which decides most comparisons of names.
    std::uint64_t prefix;
    std::uint32_t offset;
    std::uint32_t length;
  };
  // The current record of a sorted run.
  struct Head {
    std::string_view record;
    SpillFile::Reader* run;

    bool operator>(const Head& other) const { return record > other.record; }
  };

  std::string_view record_in(Slot slot) const;
  void sort_slots();
  void spill_run();
  void start_taking();
  void advance(SpillFile::Reader& run);

  std::size_t memory_bytes_;
  Buffer packed_;
  std::vector<Slot> slots_;
  std::size_t taken_slots_ = 0;
  bool taking_ = false;
  SpillFile spill_{256 * kibibyte};
  std::vector<Extent> spilled_runs_;
  std::list<SpillFile::Reader> runs_;
  std::vector<Head> heap_;
  SpillFile::Reader* last_taken_from_ = nullptr;
};

}  // namespace barge::base

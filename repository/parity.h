#pragma once

// Reed-Solomon parity at the end of an object, as docs/formats/parity.md specifies it.

#include <array>
#include <vector>

#include "transport/store/store.h"

namespace barge::repository {

inline constexpr std::size_t sector_bytes = 4096;

// The size of the object `name` if its frames have `data_bytes`, and it has parity.
std::uint64_t size_with_parity(const transport::ObjectName& name, std::uint64_t data_bytes);

// Computes the parity of one object while the object is written or read. One thread at a time.
class ParityEncoder {
 public:
  void add(base::Bytes data);
  // Returns all that follows the data. At least one byte must have been added.
  base::Buffer finish(const transport::ObjectName& name) &&;

 private:
  void add_sector(base::Bytes sector);

  std::uint64_t data_bytes_ = 0;
  base::Buffer partial_sector_;
  std::vector<std::uint32_t> checksums_;
  // The parity sectors of each lane of each stripe, with as many rows as any object can have.
  std::vector<base::Buffer> lanes_;
};

// Reads a range of the data of `name` from the object `stored`, and rebuilds the sectors that are
// damaged or unreadable. A sector that cannot be rebuilt is returned as it is, or as zeros, so the
// caller must still check the bytes. Returns nothing if the object is missing.
std::optional<base::Buffer> read_with_parity(transport::Store& store,
                                             const transport::ObjectName& stored,
                                             const transport::ObjectName& name, base::Extent range);

}  // namespace barge::repository

#pragma once

#include <cstdint>
#include <string>

#include "base/external_sort.h"
#include "repository/snapshot/index_writer.h"

namespace barge::repository {

// Takes the items of a section whose entries come in any order. One thread at a time.
class IndexSorter {
 public:
  void add(const archive::Entry& entry);
  // Adds a run of the last entry. Runs must be added in order.
  void add(const Run& run);
  // Adds all items to `index`, in path order. Call this only once.
  void write_to(IndexWriter& index);

 private:
  void end_record();

  // A record is an entry's sort key, a serial number, and some of the entry's items.
  base::ExternalSort records_;
  std::string key_;
  std::uint64_t serial_ = 0;
  base::Buffer items_;
};

}  // namespace barge::repository

#pragma once

// What a salvage or a repair could not get back.

#include <mutex>
#include <set>
#include <vector>

#include "archive/tree/entry.h"
#include "base/fields.h"

namespace barge::archive {

struct Loss {
  std::string path;
  // The lost bytes of the file `path`. The range is empty if whole entries are lost.
  base::Extent range;
  // If whole entries are lost, their paths lie from `path` to `last_path`. An empty `last_path`
  // stands for the end of the tree.
  std::string last_path;

  bool is_of_entries() const { return range.length == 0; }
  // Whether this is a loss of entries that could include an entry with that path.
  bool may_include(const RelativePath& entry) const;
};
void declare_fields(Loss& loss, base::Fields& field);

// Returns a sentence that names the file and its blocks of 8 KiB, which count from zero.
std::string describe(const Loss& loss);

// Thread-safe.
class Losses {
 public:
  void add(const RelativePath& path, base::Extent range);
  void add_entries(const std::string& first_path, const std::string& last_path);
  // Adds the name of a damaged object.
  void add_cause(const std::string& name);

  // A hard link cannot be made if its target is lost. This adds such a link as a loss, and returns
  // true for it.
  bool add_if_link_to_lost(const Entry& entry);

  // The losses are sorted, and adjoining ranges of a file are joined.
  std::vector<Loss> list() const;
  std::set<std::string> causes() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Loss> of_bytes_;
  std::vector<Loss> of_entries_;
  std::set<std::string> causes_;
};

// Returns `batch_bytes` of text to write in the place of lost bytes. PostgreSQL would take zeros
// for an empty page, but it refuses to read a page of this text.
base::Bytes lost_bytes_filler();

}  // namespace barge::archive

#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <set>
#include "repository/snapshot/frame_cache.h"

namespace barge::repository {

// Reads any part of a snapshot, in any order, and fetches only the frames that hold that part.
// Thread-safe. A section that the snapshot lacks counts as empty. Missing or invalid data throws
// `damaged`. For whole sections, SnapshotReader is faster.
class SnapshotView {
 public:
  // Loads the snapshot. Views of one repository can share a cache. The repository must outlive the
  // view.
  SnapshotView(const Repository& repository, std::string_view backup_id,
               std::shared_ptr<FrameCache> cache = std::make_shared<FrameCache>(4 *
                                                                                base::mebibyte));

  const Snapshot& snapshot() const { return snapshot_; }

  // Returns null if there is no such entry.
  std::shared_ptr<const archive::Entry> stat(std::string_view section,
                                             const archive::RelativePath& path) const;
  // Visits the entries directly in `directory`, in the order in which they were written.
  void list(std::string_view section, const archive::RelativePath& directory,
            const std::function<void(const archive::Entry&)>& visit) const;
  // Returns the part of `range` that lies within the file, with zeros for holes. Returns nothing if
  // there is no such regular file.
  std::optional<base::Buffer> read(std::string_view section, const archive::RelativePath& path,
                                   base::Extent range) const;
  // Like `read`, but fills all of `bytes`, or throws `damaged`.
  void read_into(std::string_view section, const archive::RelativePath& path, std::uint64_t offset,
                 base::MutableBytes bytes) const;
  // Brings the frames that hold `range` into the cache.
  void load(std::string_view section, const archive::RelativePath& path, base::Extent range) const;
  // Reads a whole file, and throws if it is larger than `most_bytes`.
  std::optional<base::Buffer> read_file(std::string_view section, const archive::RelativePath& path,
                                        std::uint64_t most_bytes) const;

 private:
  // An entry, with the piece that holds it.
  struct Found {
    // That piece comes first, and is followed by the other pieces that may have the entry's path.
    std::span<const IndexPiece> pieces;
    std::shared_ptr<const ParsedPiece> parsed;
    std::size_t index = 0;

    const std::shared_ptr<const archive::Entry>& entry() const { return parsed->entries[index]; }
  };

  std::shared_ptr<const ParsedPiece> parse(const IndexPiece& piece) const;
  std::optional<Found> find(std::string_view section, const archive::RelativePath& path) const;
  std::vector<Run> find_runs(const Found& file, base::Extent range) const;
  base::Buffer read(const Found& file, base::Extent range) const;
  // `range` must lie within the file. An empty `bytes` gets no copy.
  void fetch(const Found& file, base::Extent range, base::MutableBytes bytes) const;

  const Repository* repository_;
  Snapshot snapshot_;
  // The sections whose pieces are in the order of their paths.
  std::set<std::string, std::less<>> sorted_sections_;
  std::shared_ptr<FrameCache> cache_;
};

}  // namespace barge::repository

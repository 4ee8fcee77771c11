#pragma once

// A snapshot says where a backup's files are stored, as docs/formats/snapshot-format.md specifies.

#include <map>
#include <string>
#include <vector>

#include "archive/tree/relative_path.h"
#include "repository/snapshot/object_id.h"

namespace barge::repository {

// A pack, and how much of it a snapshot uses.
struct PackUse {
  // The frame that lists the pack's blocks. It is the pack's last frame.
  base::Extent table;
  // The uncompressed sizes of all the pack's blocks, and of the blocks in use.
  std::uint64_t content_bytes = 0;
  std::uint64_t live_bytes = 0;

  std::uint64_t stored_bytes() const { return table.end(); }
};

using PackUses = std::map<ObjectId, PackUse>;

// One frame of an index object.
struct IndexPiece {
  ObjectId object;
  base::Extent frame;
  // The range of the paths in this piece.
  archive::RelativePath lowest;
  archive::RelativePath highest;
};

// A sequence of entries that can be read independently of other sections.
struct Section {
  std::string name;
  std::uint64_t entries = 0;
  std::uint64_t files = 0;
  // The size of the files' content, not counting holes.
  std::uint64_t bytes = 0;
  std::vector<IndexPiece> pieces;
};

inline constexpr std::size_t largest_snapshot_bytes = 1024 * base::mebibyte;

struct Snapshot {
  // The sections are in the order in which they were written.
  std::vector<Section> sections;
  PackUses packs;
  ObjectSizes indexes;
  // The file timestamps of two backups can be compared only if the backups have the same lineage.
  std::string lineage;
  // How much the next backup may store again, to free packs that are mostly dead.
  std::uint64_t refresh_bytes = 0;

  // The Repository::key_number of the key that wrote the snapshot's objects.
  std::uint64_t key_number = 0;
  // The backup's record, and what the journal held besides its unpinned backups. A repair rebuilds
  // a lost journal from these. Format 1 has neither.
  Record backup;
  Record journal;
  // A repair writes a revision with the next number, and names one damaged object of the snapshot
  // that it revises.
  std::uint64_t revision = 0;
  std::string revises_for;

  // Returns the latest revision. Throws `damaged` if the snapshot is damaged or missing.
  static Snapshot load(const Repository& repository, std::string_view backup_id);
  // Like `load`, but also returns the replacement that holds that revision, if it is not in place.
  static std::pair<Snapshot, std::optional<transport::ObjectName>> load_with_source(
      const Repository& repository, std::string_view backup_id);
  // Also returns the revisions that do not count, since they may count again one day.
  static std::vector<Snapshot> load_every_revision(const Repository& repository,
                                                   std::string_view backup_id);
  static Snapshot decode(base::Bytes bytes);
  base::Buffer encode() const;

  // Returns null if there is no such section.
  const Section* find(std::string_view section) const;
  std::vector<std::string> section_names() const;
  // Returns the names of all objects that the backup needs. The snapshot itself comes first.
  std::vector<std::string> objects(std::string_view backup_id) const;
  // Returns the name of a pack or index object that the snapshot needs and `inventory` lacks.
  std::optional<std::string> find_missing(const Inventory& inventory) const;
  // Whether `inventory` has each of those objects, and in its whole size.
  bool is_whole_in(const Inventory& inventory) const;
};

// Starts the object of a snapshot, under the name `stored`. Its first frame holds what a repair
// needs to rebuild the repository's identity and its last rotation.
ObjectWriter begin_snapshot(const Repository& repository, std::string_view backup_id,
                            const transport::ObjectName& stored);

}  // namespace barge::repository

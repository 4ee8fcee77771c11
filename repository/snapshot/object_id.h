#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string_view>

#include "base/binary.h"
#include "repository/repository.h"

namespace barge::repository {

// Names a pack or an index object.
struct ObjectId {
  // This number is random. Its top byte chooses the object's directory.
  std::uint64_t run = 0;
  // A backup run starts at a random serial number and counts up.
  std::uint64_t serial = 0;

  static ObjectId random();
  // Returns the id of a run's next object, which is in another directory. Object stores limit the
  // rate of requests for each prefix.
  ObjectId next() const { return {run + (std::uint64_t{0x9D} << 56U), serial + 1}; }
  static ObjectId get(base::FieldReader& fields);
  void put(base::Buffer& bytes) const;

  auto operator<=>(const ObjectId&) const = default;
};

transport::ObjectName pack_name(ObjectId id);
transport::ObjectName index_name(ObjectId id);
transport::ObjectName snapshot_name(std::string_view backup_id);

// Whether this is the name of a pack, an index object or a snapshot.
bool is_object_of_backup(std::string_view name);

// When the backup with this id started, to the second.
base::Time time_in_backup_id(const std::string& backup_id);

// Maps the backup id of each snapshot in the store to the snapshot's size, whether or not the
// journal lists the backup.
std::map<std::string, std::uint64_t> list_snapshots(const Repository& repository);

using ObjectSizes = std::map<ObjectId, std::uint64_t>;

// Whether an object whose frames have `data_bytes` can have this size, with or without parity.
bool is_whole_size(const transport::ObjectName& name, std::uint64_t data_bytes, std::uint64_t size);

// The packs and index objects that are in the store now.
struct Inventory {
  ObjectSizes packs;
  ObjectSizes indexes;

  static Inventory of(const Repository& repository);
};

}  // namespace barge::repository

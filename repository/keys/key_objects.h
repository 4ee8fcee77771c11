#pragma once

// Where a repository's rotations are stored.

#include "repository/identity.h"
#include "repository/keys/key_ring.h"

namespace barge::repository {

inline constexpr const char* keys_prefix = "keys/";

// Each rotation is stored twice. The writer that stores the first copy owns the slot.
std::array<transport::ObjectName, 2> rotation_names(std::uint64_t slot);

// Returns the lowest slot after `after` that has no object.
std::uint64_t find_free_slot(transport::Store& store, std::uint64_t after);

// Returns the result of the commit.
[[nodiscard]] bool write_rotation(std::unique_ptr<transport::Upload> upload,
                                  const transport::ObjectName& name, const Rotation& rotation,
                                  bool has_parity);

struct OpenedKeys {
  std::shared_ptr<const KeyRing> ring;
  // When the key was replaced, if it has been.
  std::optional<base::Time> replaced;
};

// Throws `usage` unless `key` is, or has been, the repository's key.
OpenedKeys open_keys(const ObjectReader& objects, const Identity& identity, const Key& key,
                     const std::string& location);

// Returns when the ring's current key was replaced, if it has been.
std::optional<base::Time> find_replacement(const ObjectReader& objects, const KeyRing& ring);

}  // namespace barge::repository

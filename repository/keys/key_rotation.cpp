#include "repository/keys/key_rotation.h"

#include "repository/keys/key_objects.h"

namespace barge::repository {

void rotate_key(const Repository& repository, const Key& key) {
  constexpr int most_attempts = 100;
  const auto& keys = *repository.keys();
  auto& store = repository.store();
  if (keys.contains(key))
    base::throw_usage("the new key has been a key of this repository before",
                      "give -o the name of a new file");
  // A release that knows only format 1 would go on writing with the old key.
  repository.exclude_format_1_readers();
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const auto slot = find_free_slot(store, keys.slot());
    // This finds the rotation of any run that has taken an earlier slot.
    repository.check_still_there();
    const auto rotation = keys.rotate_to(key, slot, base::now());
    const auto [first, second] = rotation_names(slot);
    if (!write_rotation(store.put(first), first, rotation, repository.has_parity())) continue;
    (void)write_rotation(store.put(second), second, rotation, repository.has_parity());
    return;
  }
  throw base::Error(base::ErrorKind::locked, "another writer keeps adding objects below 'keys/'",
                    "try again");
}

}  // namespace barge::repository

#pragma once

// The keys that a repository has had, as docs/formats/encryption.md specifies them. This code does
// no I/O.

#include <atomic>
#include <deque>
#include <memory>

#include "base/fields.h"
#include "repository/keys/cipher.h"

namespace barge::repository {

// One key's signed statement that another key has replaced it.
struct KeyChange {
  // The number in the name of the object that announced the change.
  std::uint64_t slot = 0;
  base::Time time;
  // The new key's fingerprint.
  std::string fingerprint;
  std::string signature;
};
void declare_fields(KeyChange& change, base::Fields& field);

// All that the holder of a new key needs to read what the former keys have written.
struct Rotation {
  // Every change so far, oldest first.
  std::vector<KeyChange> changes;
  // The former keys, encrypted with the new key. Only the full key can read the full keys.
  std::string write_only_keys;
  std::string full_keys;
};
void declare_fields(Rotation& rotation, base::Fields& field);

// A key and all the keys before it. Thread-safe.
class KeyRing {
 public:
  // The ring of a repository's first key.
  KeyRing(const Key& key, std::string repository_id);
  // Returns null unless `rotation` leads to `key`, in steps that were each signed by the full key
  // before.
  static std::shared_ptr<const KeyRing> open(const Key& key, const std::string& repository_id,
                                             const Rotation& rotation);

  const Key& first_key() const { return ciphers_.front().key(); }
  const Cipher& current() const { return ciphers_.back(); }
  bool contains(const Key& key) const;
  // The rotation that has led to the current key. For the first key, it has no changes.
  const Rotation& rotation() const { return rotation_; }
  // The slot of that rotation, or zero.
  std::uint64_t slot() const {
    return rotation_.changes.empty() ? 0 : rotation_.changes.back().slot;
  }

  // Tries each key. This has the contract of Cipher::decrypt.
  std::optional<base::Buffer> decrypt(base::Bytes stored, Secrecy secrecy,
                                      base::Bytes binding) const;

  // Both keys must be full keys.
  Rotation rotate_to(const Key& key, std::uint64_t slot, base::Time time) const;
  // Returns when the current key was replaced, if `later` proves that it was.
  std::optional<base::Time> find_replacement(const Rotation& later) const;

 private:
  std::string statement_of(const KeyChange& change, std::size_t index) const;

  std::string repository_id_;
  // Oldest first.
  std::deque<Cipher> ciphers_;
  Rotation rotation_;
  // Neighbouring frames nearly always have the same key.
  mutable std::atomic<std::size_t> last_used_ = 0;
};

}  // namespace barge::repository

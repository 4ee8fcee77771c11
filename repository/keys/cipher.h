#pragma once

// Encrypts the payloads of a repository's frames, as docs/formats/encryption.md specifies.

#include <map>
#include <mutex>

#include "repository/keys/key.h"

namespace barge::repository {

// The kind of data in a frame decides which keys can read the frame once it is encrypted. These
// numbers are stored in objects.
enum class Secrecy : std::uint8_t {
  // Names, hashes, labels and timeline histories.
  metadata = 0,
  // The bytes of files and of WAL.
  content = 1,
  // What a reader needs before it can use a key. Such a frame is never encrypted.
  none = 2,
};

inline constexpr std::size_t largest_cipher_overhead_bytes = 72;

// Thread-safe.
class Cipher {
 public:
  // The key for one object's content. Only the full key can recover `secret` from `sealed`.
  struct ObjectKey {
    KeyBytes sealed{};
    KeyBytes secret{};
  };

  Cipher(const Key& key, std::string repository_id);

  const Key& key() const { return key_; }
  static std::size_t overhead_bytes(Secrecy secrecy);

  ObjectKey new_object_key() const;

  // The result can be decrypted only with the same `binding`. Only content uses `object_key`.
  base::Buffer encrypt(base::Bytes plain, Secrecy secrecy, const ObjectKey& object_key,
                       base::Bytes binding) const;
  // Returns nothing unless `stored` was produced by `encrypt`. Throws `usage` for content that the
  // key cannot read.
  std::optional<base::Buffer> decrypt(base::Bytes stored, Secrecy secrecy,
                                      base::Bytes binding) const;

 private:
  std::optional<KeyBytes> derive_shared_secret(const KeyBytes& secret, const KeyBytes& other_public,
                                               const KeyBytes& sealed) const;
  std::optional<KeyBytes> unseal(const KeyBytes& sealed) const;

  Key key_;
  std::string repository_id_;
  KeyBytes metadata_key_;
  mutable std::mutex mutex_;
  // Unsealed keys are cached, because an old backup has many small frames in each object.
  mutable std::map<KeyBytes, KeyBytes> unsealed_;
};

}  // namespace barge::repository

#pragma once

// The keys of encrypted repositories, as docs/formats/encryption.md specifies them.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace barge::repository {

using KeyBytes = std::array<unsigned char, 32>;

// A full key or a write-only key. A write-only key can read metadata but not content.
class Key {
 public:
  static Key generate();
  // Throws `usage`, with a message that reveals nothing of `text`. `source` names the key in
  // messages.
  static Key parse(std::string_view text, const std::string& source);
  // Returns the key in the format of a key file.
  std::string text() const;

  Key write_only() const;
  bool can_read_content() const { return secret_.has_value(); }
  // Throws `usage` unless the key can read content.
  void require_content() const;

  // A full key and its write-only key have the same fingerprint. The fingerprint is not secret.
  std::string fingerprint(std::string_view repository_id) const;
  std::uint64_t hash_seed(std::string_view repository_id) const;

  // Derives a secret that differs for each purpose and input. A full key and its write-only key
  // derive the same secret.
  KeyBytes derive(std::string_view purpose, base::Bytes input) const;
  const KeyBytes& public_half() const { return public_; }
  const KeyBytes& secret_half() const;

 private:
  Key();

  KeyBytes shared_{};
  KeyBytes public_{};
  std::optional<KeyBytes> secret_;
};

// These convert a key to and from a field of a message. An empty field means no key.
std::string key_to_field(const std::optional<Key>& key);
std::optional<Key> key_from_field(const std::string& field);

}  // namespace barge::repository

#include "repository/keys/cipher.h"

#include <sodium.h>

#include <algorithm>

namespace barge::repository {
namespace {

constexpr std::size_t nonce_bytes = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t tag_bytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;
constexpr std::size_t most_unsealed_keys = 8192;

static_assert(sizeof(KeyBytes) + nonce_bytes + tag_bytes == largest_cipher_overhead_bytes);

const unsigned char* start_of(base::Bytes bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* start_of(base::MutableBytes bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

}  // namespace

Cipher::Cipher(const Key& key, std::string repository_id)
    : key_(key),
      repository_id_(std::move(repository_id)),
      metadata_key_(key.derive("metadata", base::as_bytes(repository_id_))) {}

std::size_t Cipher::overhead_bytes(Secrecy secrecy) {
  return (secrecy == Secrecy::content ? sizeof(KeyBytes) : 0) + nonce_bytes + tag_bytes;
}

std::optional<KeyBytes> Cipher::derive_shared_secret(const KeyBytes& secret,
                                                     const KeyBytes& other_public,
                                                     const KeyBytes& sealed) const {
  KeyBytes point{};
  if (::crypto_scalarmult(point.data(), secret.data(), other_public.data()) != 0)
    return std::nullopt;
  base::Buffer input;
  input.append(std::as_bytes(std::span(point)));
  input.append(std::as_bytes(std::span(sealed)));
  input.append(repository_id_);
  return key_.derive("content", input.bytes());
}

std::optional<KeyBytes> Cipher::unseal(const KeyBytes& sealed) const {
  const std::lock_guard lock(mutex_);
  if (const auto known = unsealed_.find(sealed); known != unsealed_.end()) return known->second;
  const auto secret = derive_shared_secret(key_.secret_half(), sealed, sealed);
  if (unsealed_.size() == most_unsealed_keys) unsealed_.clear();
  if (secret) unsealed_[sealed] = *secret;
  return secret;
}

Cipher::ObjectKey Cipher::new_object_key() const {
  ObjectKey object_key;
  KeyBytes ephemeral{};
  ::crypto_box_keypair(object_key.sealed.data(), ephemeral.data());
  object_key.secret =
      derive_shared_secret(ephemeral, key_.public_half(), object_key.sealed).value();
  ::sodium_memzero(ephemeral.data(), ephemeral.size());
  return object_key;
}

base::Buffer Cipher::encrypt(base::Bytes plain, Secrecy secrecy, const ObjectKey& object_key,
                             base::Bytes binding) const {
  base::Buffer stored(plain.size() + overhead_bytes(secrecy));
  const auto* secret = &metadata_key_;
  if (secrecy == Secrecy::content) {
    stored.append(std::as_bytes(std::span(object_key.sealed)));
    secret = &object_key.secret;
  }
  auto* const nonce = start_of(stored.extend(nonce_bytes + plain.size() + tag_bytes));
  ::randombytes_buf(nonce, nonce_bytes);
  ::crypto_aead_xchacha20poly1305_ietf_encrypt(nonce + nonce_bytes, nullptr, start_of(plain),
                                               plain.size(), start_of(binding), binding.size(),
                                               nullptr, nonce, secret->data());
  return stored;
}

std::optional<base::Buffer> Cipher::decrypt(base::Bytes stored, Secrecy secrecy,
                                            base::Bytes binding) const {
  if (stored.size() < overhead_bytes(secrecy)) return std::nullopt;
  std::optional secret = metadata_key_;
  if (secrecy == Secrecy::content) {
    KeyBytes sealed{};
    std::copy_n(start_of(stored), sealed.size(), sealed.begin());
    stored = stored.subspan(sealed.size());
    secret = unseal(sealed);
  }
  const auto sealed_text = stored.subspan(nonce_bytes);
  base::Buffer plain(sealed_text.size());
  if (!secret || ::crypto_aead_xchacha20poly1305_ietf_decrypt(
                     start_of(plain.extend(sealed_text.size() - tag_bytes)), nullptr, nullptr,
                     start_of(sealed_text), sealed_text.size(), start_of(binding), binding.size(),
                     start_of(stored), secret->data()) != 0) {
    return std::nullopt;
  }
  return plain;
}

}  // namespace barge::repository

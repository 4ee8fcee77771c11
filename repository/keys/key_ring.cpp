#include "repository/keys/key_ring.h"

#include <algorithm>

#include "base/error.h"
#include "repository/keys/signature.h"

namespace barge::repository {
namespace {

constexpr std::string_view former_keys_binding = "former keys";

}  // namespace

void declare_fields(KeyChange& change, base::Fields& field) {
  field("slot", change.slot);
  field("time", change.time);
  field("key", change.fingerprint);
  field("signature", change.signature);
}

void declare_fields(Rotation& rotation, base::Fields& field) {
  field("change", rotation.changes);
  field("write_only_keys", rotation.write_only_keys);
  field("full_keys", rotation.full_keys);
}

KeyRing::KeyRing(const Key& key, std::string repository_id)
    : repository_id_(std::move(repository_id)) {
  ciphers_.emplace_back(key, repository_id_);
}

std::string KeyRing::statement_of(const KeyChange& change, std::size_t index) const {
  return base::Record()
      .add("purpose", "barge key change")
      .add("repository", repository_id_)
      .add_number("index", index)
      .add_number("slot", change.slot)
      .add_number("time", base::to_number(change.time))
      .add("key", change.fingerprint)
      .to_field();
}

std::shared_ptr<const KeyRing> KeyRing::open(const Key& key, const std::string& repository_id,
                                             const Rotation& rotation) try {
  const auto& changes = rotation.changes;
  const bool is_full = key.can_read_content();
  const auto ring = std::make_shared<KeyRing>(key, repository_id);
  const auto former = ring->decrypt(
      base::as_bytes(is_full ? rotation.full_keys : rotation.write_only_keys),
      is_full ? Secrecy::content : Secrecy::metadata, base::as_bytes(former_keys_binding));
  if (!former) return nullptr;
  const auto texts = base::Record::decode(former->bytes()).each("key");
  if (changes.empty() || texts.size() != changes.size()) return nullptr;
  for (auto index = changes.size(); index-- > 0;) {
    const auto before = Key::parse(texts[index], "a former key");
    if (changes[index].fingerprint != ring->first_key().fingerprint(repository_id) ||
        before.can_read_content() != is_full ||
        !is_signed_by(before, ring->statement_of(changes[index], index), changes[index].signature))
      return nullptr;
    ring->ciphers_.emplace_front(before, repository_id);
  }
  ring->rotation_ = rotation;
  ring->last_used_ = changes.size();
  return ring;
} catch (const base::Error&) {
  return nullptr;  // A write-only key can encrypt anything in the place of the former keys.
}

bool KeyRing::contains(const Key& key) const {
  return std::ranges::any_of(ciphers_, [&](const Cipher& cipher) {
    return cipher.key().public_half() == key.public_half();
  });
}

std::optional<base::Buffer> KeyRing::decrypt(base::Bytes stored, Secrecy secrecy,
                                             base::Bytes binding) const {
  const std::size_t first = last_used_;
  for (std::size_t step = 0; step < ciphers_.size(); ++step) {
    const auto index = (first + ciphers_.size() - step) % ciphers_.size();
    if (auto plain = ciphers_[index].decrypt(stored, secrecy, binding)) {
      if (step > 0) last_used_ = index;
      return plain;
    }
  }
  return std::nullopt;
}

Rotation KeyRing::rotate_to(const Key& key, std::uint64_t slot, base::Time time) const {
  key.require_content();
  KeyChange change{slot, time, key.fingerprint(repository_id_)};
  change.signature = sign(current().key(), statement_of(change, rotation_.changes.size()));
  const Cipher cipher(key, repository_id_);
  const auto encrypt_keys = [&](Secrecy secrecy) {
    base::Record keys;
    for (const auto& former : ciphers_)
      keys.add("key",
               (secrecy == Secrecy::content ? former.key() : former.key().write_only()).text());
    return std::string(
        base::as_text(cipher
                          .encrypt(keys.encode().bytes(), secrecy, cipher.new_object_key(),
                                   base::as_bytes(former_keys_binding))
                          .bytes()));
  };
  Rotation next{rotation_.changes, encrypt_keys(Secrecy::metadata), encrypt_keys(Secrecy::content)};
  next.changes.push_back(std::move(change));
  return next;
}

std::optional<base::Time> KeyRing::find_replacement(const Rotation& later) const {
  const auto index = rotation_.changes.size();
  if (later.changes.size() <= index) return std::nullopt;
  const auto& change = later.changes[index];
  if (!is_signed_by(current().key(), statement_of(change, index), change.signature))
    return std::nullopt;
  return change.time;
}

}  // namespace barge::repository

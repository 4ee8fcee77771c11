#include "repository/keys/signature.h"

#include <sodium.h>

#include <algorithm>

#include "base/error.h"

namespace barge::repository {
namespace {

using WideScalar = std::array<unsigned char, crypto_core_ed25519_NONREDUCEDSCALARBYTES>;

const unsigned char* letters_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string text_of(const KeyBytes& bytes) { return {bytes.begin(), bytes.end()}; }

KeyBytes reduced(const WideScalar& wide) {
  KeyBytes scalar{};
  ::crypto_core_ed25519_scalar_reduce(scalar.data(), wide.data());
  return scalar;
}

KeyBytes point_of(const KeyBytes& scalar) {
  KeyBytes point{};
  if (::crypto_scalarmult_ed25519_base_noclamp(point.data(), scalar.data()) != 0)
    base::throw_failure("cannot sign with this key");
  return point;
}

}  // namespace

// libsodium signs only with a scalar that it has hashed from a seed. These are the steps of RFC
// 8032 for a given scalar, with a random nonce. The result is the signer's point, and then R and S.
std::string sign(const Key& key, std::string_view message) {
  WideScalar wide{};
  std::ranges::copy(key.secret_half(), wide.begin());
  // X25519 clamps its scalar like this.
  wide[0] &= 248;
  wide[31] = (wide[31] & 127) | 64;
  const auto secret = reduced(wide);
  KeyBytes nonce{};
  ::crypto_core_ed25519_scalar_random(nonce.data());
  const auto signer = text_of(point_of(secret));
  const auto commitment = text_of(point_of(nonce));
  const auto hashed = commitment + signer + std::string(message);
  ::crypto_hash_sha512(wide.data(), letters_of(hashed), hashed.size());
  KeyBytes product{};
  ::crypto_core_ed25519_scalar_mul(product.data(), reduced(wide).data(), secret.data());
  KeyBytes proof{};
  ::crypto_core_ed25519_scalar_add(proof.data(), product.data(), nonce.data());
  return signer + commitment + text_of(proof);
}

bool is_signed_by(const Key& key, std::string_view message, std::string_view signature) {
  if (signature.size() != crypto_sign_PUBLICKEYBYTES + crypto_sign_BYTES) return false;
  const auto* const signer = letters_of(signature);
  KeyBytes public_half{};
  return ::crypto_sign_ed25519_pk_to_curve25519(public_half.data(), signer) == 0 &&
         public_half == key.public_half() &&
         ::crypto_sign_verify_detached(signer + crypto_sign_PUBLICKEYBYTES, letters_of(message),
                                       message.size(), signer) == 0;
}

}  // namespace barge::repository

#pragma once

// Ed25519 signatures that are made with a key's X25519 secret. A write-only key has only the X25519
// public half, and must still be able to tell whether its full key has signed something.

#include "repository/keys/key.h"

namespace barge::repository {

// Throws `usage` for a write-only key.
std::string sign(const Key& key, std::string_view message);
bool is_signed_by(const Key& key, std::string_view message, std::string_view signature);

}  // namespace barge::repository

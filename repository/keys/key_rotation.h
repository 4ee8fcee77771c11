#pragma once

#include "repository/repository.h"

namespace barge::repository {

// Makes `key` the key of an encrypted repository, which must have been opened with its current full
// key. The change takes effect in one step, so after a crash exactly one of the two keys is
// current. `key` must be durable. The repository must be opened again afterwards.
void rotate_key(const Repository& repository, const Key& key);

}  // namespace barge::repository

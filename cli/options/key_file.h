#pragma once

#include "cli/invocation.h"
#include "repository/keys/key.h"

namespace barge::cli {

// Returns no key for an empty path. Throws `usage` for a bad key file, and for a full key that
// other users can access.
std::optional<repository::Key> read_key(const std::string& path);

// The file is read, or the command is run, at each call. So a receiver that opens its repository
// again gets a key that has been replaced meanwhile.
std::optional<repository::Key> read_key(const KeySource& source,
                                        const base::Cancellation& cancellation);

// Throws `usage` if `path` lies in the directory of a local repository.
void refuse_key_inside(const std::optional<std::string>& repository, const std::string& path);

// A key file may have just been copied here, and may not be on disk yet.
void make_key_durable(const std::string& path);

// Writes the key durably, to a file that only its owner can read. Throws `usage` if the file
// exists.
void write_key(const repository::Key& key, const std::string& path,
               const std::string& comment = {});

}  // namespace barge::cli

#pragma once

#include "backup/restore/restore_options.h"
#include "engine/context.h"
#include "repository/repository.h"

namespace barge::backup {

// Starts a server on a backup at once, and restores the files behind it. If the directory has an
// instant restore that was interrupted, this goes on with that one, whatever the options say.
//
// Returns once the files are there and the server has stopped. A cancellation stops the server.
// The context's rate limits only the fill.
RestoreResult restore_instantly(const repository::Repository& repository,
                                const RestoreOptions& options, const engine::Context& context);

}  // namespace barge::backup

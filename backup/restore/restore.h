#pragma once

#include "archive/tree/transfer.h"
#include "backup/restore/restore_options.h"
#include "repository/repository.h"
#include "transport/protocol/connection.h"
#include "transport/protocol/greeting.h"
#include "transport/sandbox.h"

// Each of these functions leaves either a data directory that is durable and ready to start, or a
// data directory that cannot be started. The plan and other information for the user are reported
// as notes.
namespace barge::backup {

struct Skeleton;

// Restores into a directory on this host. Foreseeable problems are refused before anything is
// written. With an empty `skeleton`, most files are left out and listed there, and no server is
// started.
RestoreResult restore(const repository::Repository& repository, const RestoreOptions& options,
                      const engine::Context& context, Skeleton* skeleton = nullptr);

// Runs `restore` on `host`, which gets access to the repository's store and its key. If `jobs` is
// zero, the remote host chooses the number.
RestoreResult restore_on(const transport::Host& host, const transport::RemoteOptions& remote,
                         const repository::Repository& repository, const RestoreOptions& options,
                         unsigned jobs, bool verbose, const engine::Context& context);
void serve_restores(transport::Handlers& handlers, const transport::Sandbox& sandbox,
                    transport::Access access);

// Restores an archive from `backup -o` or `export`. `read` passes the archive to the given sink.
RestoreResult restore_archive(const std::function<void(archive::BatchSink&)>& read,
                              const RestoreOptions& options, const engine::Context& context);

}  // namespace barge::backup

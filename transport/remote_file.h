#pragma once

// A single file on another host.

#include <memory>

#include "base/stream.h"
#include "transport/protocol/connection.h"
#include "transport/protocol/greeting.h"
#include "transport/sandbox.h"

namespace barge::transport {

// It can seek. `location` has a host.
std::unique_ptr<base::Input> read_remote_file(const Location& location,
                                              const RemoteOptions& options,
                                              const base::Cancellation& cancellation);

// As with a FileOutput, the file appears only when it is committed, and is durable then.
std::unique_ptr<base::Output> write_remote_file(const Location& location,
                                                const RemoteOptions& options,
                                                const base::Cancellation& cancellation);

// The other half of both.
void serve_files(Handlers& handlers, const Sandbox& sandbox, Access access);

}  // namespace barge::transport

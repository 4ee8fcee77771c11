#pragma once

// Chooses the server that a --via host backs up. A profile's `host` may be meant for the WAL
// receiver, so it may list every member of the cluster, or only a member on another host.

#include <optional>
#include <string>
#include <vector>

#include "backup/capture/capture_options.h"
#include "backup/catalog/cluster_record.h"
#include "base/cancellation.h"
#include "postgres/wal/lsn.h"

namespace barge::backup {

struct ServerRole {
  bool is_standby = false;
  bool is_receiving = false;
  postgres::Timeline timeline{};
  // For messages.
  std::string name;
  // Only the server's own host knows this.
  std::uint64_t system_identifier = 0;
};

// Returns the index of the best source for a backup. Throws if two of the servers are primaries on
// different timelines, since only the user knows which one is real.
std::size_t choose_server(const std::vector<ServerRole>& roles,
                          std::optional<BackupKind> preferred);

// If `options` name several servers, throws if one of them has left the timeline of `own`.
void refuse_if_overtaken(const ServerRole& own, const CaptureOptions& options,
                         const base::Cancellation& cancellation);

struct OwnServer {
  // These options connect to the chosen server only.
  CaptureOptions options;
  // This is nullopt if no server runs on the given data directory.
  std::optional<ServerRole> role;
};

bool names_several_servers(const postgres::ConnectOptions& server);

// Finds the server that runs on this host, which the caller knows as `host_name`. Tries the servers
// that `options` name, and then this login's default socket. If several are found, `choose_server`
// decides. Throws if none is found.
OwnServer find_own_server(const CaptureOptions& options, const std::string& host_name,
                          std::optional<BackupKind> preferred,
                          const base::Cancellation& cancellation);

}  // namespace barge::backup

#pragma once

// What the files of a PostgreSQL data directory reveal. The functions take open directories.

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace barge::postgres {

bool is_data_directory(int directory);

// Returns the PID of the server that runs on the directory. A stale postmaster.pid, left by a crash
// or copied by a disk snapshot, does not count.
std::optional<pid_t> find_running_server(int data_directory);

// Returns the PID in postmaster.pid if that is a living server. Unlike `find_running_server`, this
// looks at no other path, and would be misled by a copy of a running server's directory.
std::optional<pid_t> find_postmaster(int data_directory);

// Returns a path to the data directory of each server on this host that this user may inspect.
std::vector<std::string> find_running_data_directories();

// Whether the entry `name` of a data directory holds files that a running server changes in place.
bool holds_cluster_data(std::string_view name);

// Whether a symlink `name` in `directory` is where a cluster keeps its WAL, a tablespace or a
// database.
bool is_link_to_cluster_data(int directory, const std::string& name);

}  // namespace barge::postgres

#include "backup/capture/own_server.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>

#include "backup/capture/source.h"
#include "base/environment.h"
#include "base/file.h"

namespace barge::backup {
namespace {

using postgres::ConnectParameters;

std::vector<std::string> list_of(const ConnectParameters& parameters, const char* keyword,
                                 const char* variable) {
  // Values from a service file take precedence over environment variables.
  const bool has_service =
      parameters.contains("service") || !base::environment_variable("PGSERVICE").empty();
  const auto text = parameters.contains(keyword) ? parameters.at(keyword)
                    : has_service                ? ""
                                                 : base::environment_variable(variable);
  std::vector<std::string> values;
  boost::split(values, text, boost::is_any_of(","));
  for (auto& value : values) boost::trim(value);
  return values;
}

// Returns one set of parameters for each server in libpq's host lists. A single port applies to all
// servers.
std::vector<ConnectParameters> split_servers(ConnectParameters parameters) {
  // This option could reject a standby, although the standby is this host's server.
  parameters.erase("target_session_attrs");
  const std::map<std::string, std::vector<std::string>> lists{
      {"host", list_of(parameters, "host", "PGHOST")},
      {"hostaddr", list_of(parameters, "hostaddr", "PGHOSTADDR")},
      {"port", list_of(parameters, "port", "PGPORT")}};
  std::vector servers(std::max(lists.at("host").size(), lists.at("hostaddr").size()), parameters);
  for (std::size_t i = 0; i < servers.size(); ++i) {
    for (const auto& [keyword, values] : lists) {
      const auto& value = values[std::min(i, values.size() - 1)];
      servers[i].erase(keyword);
      if (!value.empty()) servers[i][keyword] = value;
    }
  }
  return servers;
}

std::string host_of(const ConnectParameters& server) {
  return server.contains("host")       ? server.at("host")
         : server.contains("hostaddr") ? server.at("hostaddr")
                                       : "";
}

// For each server that may be remote, returns the same port and role at the default socket.
std::vector<ConnectParameters> at_default_socket(const std::vector<ConnectParameters>& servers) {
  std::vector<ConnectParameters> local;
  for (auto server : servers) {
    const auto host = host_of(server);
    if (host.empty() || host.starts_with('/') || host.starts_with('@') || host == "localhost" ||
        host == "127.0.0.1" || host == "::1")
      continue;
    server.erase("host");
    server.erase("hostaddr");
    if (std::ranges::count(local, server) == 0) local.push_back(server);
  }
  return local;
}

std::string to_conninfo(const ConnectParameters& parameters) {
  std::string text;
  for (const auto& [keyword, value] : parameters) {
    text += keyword + "='";
    for (const char letter : value)
      text += letter == '\'' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
    text += "' ";
  }
  return text;
}

// All members of a cluster have the same system identifier, and often the same paths. But a new
// slot appears only in the data directory of the server that created it.
bool runs_on(const BackupSession& session, const std::string& directory,
             const base::Cancellation& cancellation) {
  postgres::Connection connection(session.replication_parameters(), cancellation);
  const auto slot = "barge_backup_" + base::random_hex();
  connection.query("SELECT pg_create_physical_replication_slot($1, false, true)", {slot});
  const bool is_there =
      base::identity_at(AT_FDCWD, fmt::format("{}/pg_replslot/{}", directory, slot)).has_value();
  // The backup may need the free slot before this session has ended.
  connection.query("SELECT pg_drop_replication_slot($1)", {slot});
  return is_there;
}

[[noreturn]] void throw_overtaken(const std::string& name, postgres::Timeline timeline,
                                  const std::string& other, postgres::Timeline other_timeline) {
  base::throw_failure(fmt::format("{} is on timeline {}, but {} has gone on to timeline {}", name,
                                  number_of(timeline), other, number_of(other_timeline)),
                      "stop a former primary, or name only the real server");
}

OwnServer examine(CaptureOptions options, const ConnectParameters& server,
                  const base::Cancellation& cancellation) {
  options.server = {.conninfo = to_conninfo(server)};
  Source source(options, cancellation);
  if (!source.session) return {options, std::nullopt};
  if (!runs_on(*source.session, source.record.data_directory, cancellation)) {
    base::throw_usage(fmt::format("{} does not run on {} here", source.session->description(),
                                  base::quote(source.record.data_directory)));
  }
  return {options, ServerRole{source.session->is_standby(), source.session->is_receiving(),
                              source.wal->current_history().timeline(), source.description(),
                              source.record.system_identifier}};
}

}  // namespace

std::size_t choose_server(const std::vector<ServerRole>& roles,
                          std::optional<BackupKind> preferred) {
  const auto newest = std::ranges::max(roles, {}, &ServerRole::timeline);
  for (const auto& role : roles) {
    if (!role.is_standby && role.timeline < newest.timeline)
      throw_overtaken(role.name, role.timeline, newest.name, newest.timeline);
  }
  const auto rank = [&](const ServerRole& role) {
    // A standby that does not follow the primary may lag by any amount.
    if (role.is_standby && (!role.is_receiving || role.timeline < newest.timeline)) return 2;
    return !preferred || role.is_standby == (preferred == BackupKind::standby) ? 0 : 1;
  };
  return static_cast<std::size_t>(std::ranges::min_element(roles, {}, rank) - roles.begin());
}

void refuse_if_overtaken(const ServerRole& own, const CaptureOptions& options,
                         const base::Cancellation& cancellation) {
  auto servers = split_servers(options.server.parameters());
  if (servers.size() < 2) return;
  for (auto& server : servers) {
    // A member that is down must not hold up the backup for long.
    server.emplace("connect_timeout", "3");
    postgres::SystemIdentity other;
    try {
      other = postgres::Replication(server, cancellation).identify();
    } catch (const base::Error& error) {
      if (error.kind() == base::ErrorKind::cancelled) throw;
    }
    if (other.system_identifier == own.system_identifier && other.timeline > own.timeline)
      throw_overtaken(own.name, own.timeline, "the server at " + host_of(server), other.timeline);
  }
}

bool names_several_servers(const postgres::ConnectOptions& server) {
  return split_servers(server.parameters()).size() > 1;
}

OwnServer find_own_server(const CaptureOptions& options, const std::string& host_name,
                          std::optional<BackupKind> preferred,
                          const base::Cancellation& cancellation) {
  auto named = split_servers(options.server.parameters());
  // If this host is listed, skip the others, so that a member that is down causes no timeout.
  const auto is_other = [&](const auto& server) { return host_of(server) != host_name; };
  if (!std::ranges::all_of(named, is_other)) std::erase_if(named, is_other);

  std::vector<base::Error> failures;
  for (const auto& servers : {named, at_default_socket(named)}) {
    std::vector<OwnServer> running;
    std::vector<ServerRole> roles;
    std::optional<OwnServer> stopped;
    for (const auto& server : servers) {
      try {
        auto found = examine(options, server, cancellation);
        if (found.role) {
          roles.push_back(*found.role);
          running.push_back(std::move(found));
        } else if (!stopped) {
          stopped = std::move(found);
        }
      } catch (const base::Error& error) {
        if (error.kind() == base::ErrorKind::cancelled) throw;
        failures.push_back(error);
      }
    }
    if (!running.empty()) return running[choose_server(roles, preferred)];
    if (stopped) return *stopped;
  }
  std::vector<std::string_view> reasons;
  for (const auto& failure : failures) reasons.emplace_back(failure.what());
  throw base::Error(failures.back().kind(), fmt::to_string(fmt::join(reasons, "; ")),
                    failures.back().hint());
}

}  // namespace barge::backup

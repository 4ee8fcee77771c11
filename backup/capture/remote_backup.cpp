#include "backup/capture/remote_backup.h"

#include <fmt/core.h>

#include "backup/capture/cluster_archive.h"
#include "backup/capture/cluster_snapshot.h"
#include "backup/capture/own_server.h"
#include "base/refused.h"
#include "engine/context.h"
#include "repository/journal.h"
#include "transport/protocol/remote_events.h"
#include "transport/store/remote/remote_store.h"

namespace barge::backup {
namespace {

using transport::Connection;
using transport::Message;
using transport::Request;

struct ChosenHost {
  std::unique_ptr<Connection> connection;
  Message arguments;
};

ChosenHost choose_host(const Via& via, const CaptureOptions& options,
                       const transport::Handlers& handlers, const engine::Context& context) {
  const auto connect = [&](const transport::Host& host) {
    auto arguments = base::to_record(options)
                         .add("via", host.name)
                         .add_number("via_count", via.hosts.size())
                         .add("prefer", via.preferred ? name_of(*via.preferred) : "");
    return ChosenHost{std::make_unique<Connection>(dial(host, via.remote, context.cancellation),
                                                   Connection::Side::client, handlers),
                      std::move(arguments)};
  };
  if (via.hosts.size() == 1) return connect(via.hosts.front());
  std::vector<ChosenHost> candidates;
  std::vector<ServerRole> roles;
  std::string failures;
  for (const auto& host : via.hosts) {
    try {
      auto candidate = connect(host);
      const auto answer =
          candidate.connection->call("backup.role", candidate.arguments, context.cancellation)
              ->result();
      roles.push_back({answer.is_set("standby"), answer.is_set("receiving"),
                       static_cast<postgres::Timeline>(answer.number("timeline")), host.name});
      candidates.push_back(std::move(candidate));
    } catch (const base::Error& error) {
      if (error.kind() == base::ErrorKind::cancelled) throw;
      context.events.note(fmt::format("skipping {}: {}", host.name, error.what()));
      failures += fmt::format("{}{}", failures.empty() ? "" : "; ", error.what());
    }
  }
  if (const auto old = std::ranges::find(roles, postgres::Timeline{}, &ServerRole::timeline);
      old != roles.end()) {
    base::throw_failure(
        old->name + " has an older barge, which does not tell a former primary from the real one",
        "upgrade barge on " + old->name);
  }
  if (!candidates.empty()) return std::move(candidates[choose_server(roles, via.preferred)]);
  throw base::Error(base::ErrorKind::unreachable, "no host can take the backup: " + failures,
                    "give a single host with --via to see its full error");
}

std::shared_ptr<transport::Call> ask(Connection& connection, std::string_view method,
                                     Message arguments, const Via& via,
                                     const engine::Context& context) {
  arguments.add_number("jobs", via.jobs)
      .add_number("max_rate", context.most_bytes_per_second)
      .add_number("low_priority", context.has_low_priority ? 1 : 0)
      .add_number("verbose", via.verbose ? 1 : 0);
  return connection.call(method, std::move(arguments), context.cancellation,
                         transport::receive_events(context.events, connection.peer()));
}

OwnServer find_own_server(const Request& request, const CaptureOptions& options) {
  std::optional<BackupKind> preferred;
  for (const auto kind : {BackupKind::primary, BackupKind::standby})
    if (request.arguments.text("prefer") == name_of(kind)) preferred = kind;
  return find_own_server(options, request.arguments.text("via"), preferred, request.cancellation);
}

// With one host and one server there is nothing to choose, and the backup itself refuses a server
// that is not on this host.
CaptureOptions for_own_server(const Request& request, const CaptureOptions& options) {
  if (request.arguments.number("via_count") <= 1 && !names_several_servers(options.server))
    return options;
  const auto own = find_own_server(request, options);
  if (own.role) refuse_if_overtaken(*own.role, options, request.cancellation);
  return own.options;
}

Message report_role(Request& request, const CaptureOptions& options,
                    const engine::Context& /*context*/) {
  const auto role = find_own_server(request, options).role;
  // A stopped server may be a former primary, whose backup would hold outdated data.
  if (!role) throw base::Error(base::ErrorKind::unreachable, "its server is stopped");
  return Message()
      .add_number("standby", role->is_standby ? 1 : 0)
      .add_number("receiving", role->is_receiving ? 1 : 0)
      .add_number("timeline", number_of(role->timeline));
}

repository::Repository open_callers_repository(Request& request) {
  const auto caller = [&request] {
    return std::shared_ptr<Connection>(std::shared_ptr<void>(), &request.connection);
  };
  const auto location = request.arguments.text("repository");
  return {std::make_shared<transport::RemoteStore>(caller, location, request.cancellation),
          location, repository::key_from_field(request.arguments.text("key"))};
}

Message send_preview(Request& request, const CaptureOptions& options,
                     const engine::Context& context) {
  const auto repository = request.arguments.text("repository").empty()
                              ? std::nullopt
                              : std::optional(open_callers_repository(request));
  return base::to_record(preview_backup(for_own_server(request, options),
                                        repository ? &*repository : nullptr, {}, context));
}

Message take_snapshot(Request& request, const CaptureOptions& options,
                      const engine::Context& context) try {
  const auto repository = open_callers_repository(request);
  const auto backup =
      back_up_to_repository(for_own_server(request, options), repository, {}, context).backup;
  if (const auto healed = record_healed_objects(repository)) context.events.note(*healed);
  return base::to_record(backup);
} catch (const base::Refused& refused) {
  // An error frame would not tell a refusal from a failure.
  if (!request.arguments.is_set("takes_refusal") || refused.kind() != base::ErrorKind::usage) throw;
  return Message().add("refused", refused.what()).add("hint", refused.hint());
}

Message write_archive(Request& request, const CaptureOptions& options,
                      const engine::Context& context) {
  const auto record =
      back_up_to_archive(for_own_server(request, options), request.call, {}, context);
  request.call.commit();
  return base::to_record(record);
}

// The remote host may read the repository and add to it, if there is one.
Message ask_with_repository(std::string_view method, const Via& via, const CaptureOptions& options,
                            const repository::Repository* repository,
                            const engine::Context& context) {
  transport::Handlers handlers;
  if (repository != nullptr) {
    transport::serve_stores(
        handlers,
        [store = repository->shared_store()](const auto& /*path*/, const auto& /*cancellation*/) {
          return store;
        },
        transport::Access::append_only);
  }
  auto [connection, arguments] = choose_host(via, options, handlers, context);
  if (repository != nullptr) {
    arguments.add("repository", repository->location()).add_number("takes_refusal", 1);
    if (const auto key = repository->key()) arguments.add("key", key->write_only().text());
  }
  auto result = ask(*connection, method, arguments, via, context)->result();
  if (const auto refusal = result.text("refused"); !refusal.empty())
    base::throw_refused(connection->peer() + ": " + refusal, result.text("hint"));
  return result;
}

}  // namespace

PublishedBackup back_up_via(const Via& via, const CaptureOptions& options,
                            const repository::Repository& repository,
                            const engine::Context& context) {
  return {base::from_record<repository::Backup>(
              ask_with_repository("backup.snapshot", via, options, &repository, context)),
          repository::Journal(repository)};
}

BackupPreview preview_via(const Via& via, const CaptureOptions& options,
                          const repository::Repository* repository,
                          const engine::Context& context) {
  return base::from_record<BackupPreview>(
      ask_with_repository("backup.preview", via, options, repository, context));
}

ClusterRecord back_up_via(const Via& via, const CaptureOptions& options, base::Output& output,
                          const engine::Context& context) {
  const auto [connection, arguments] = choose_host(via, options, {}, context);
  const auto call = ask(*connection, "backup.archive", arguments, via, context);
  base::copy_stream(*call, output);
  return base::from_record<ClusterRecord>(call->result());
}

void serve_backups(transport::Handlers& handlers, const transport::Sandbox& sandbox) {
  const auto serve = [&](const char* method, auto handle) {
    handlers[method] = [handle, is_confined = sandbox.is_confined()](Request& request) {
      if (is_confined) {
        base::throw_usage("cannot back up a cluster under 'serve --root'",
                          "a backup follows links and reads configuration anywhere: restrict the "
                          "SSH key with --read-only alone");
      }
      const auto& arguments = request.arguments;
      transport::EventSender events(request.call, arguments.is_set("verbose"));
      auto result =
          handle(request, base::from_record<CaptureOptions>(arguments),
                 {events, request.cancellation, engine::plan_jobs(arguments.number("jobs")),
                  arguments.number("max_rate"), arguments.is_set("low_priority")});
      events.send_progress();
      return result;
    };
  };
  serve("backup.role", report_role);
  serve("backup.preview", send_preview);
  serve("backup.snapshot", take_snapshot);
  serve("backup.archive", write_archive);
}

}  // namespace barge::backup

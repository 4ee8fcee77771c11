#include "backup/health/restore_check.h"
#include "backup/restore/restore.h"
#include "engine/context.h"
#include "transport/protocol/remote_events.h"
#include "transport/store/remote/remote_store.h"

namespace barge::backup {
namespace {

using transport::Access;
using transport::Connection;

// An older barge, which would ignore some of the options, does not know this method name and asks
// for an upgrade.
constexpr const char* method = "cluster.restore.2";

}  // namespace

// Append-only access is enough for the remote host to pin the backup.
RestoreResult restore_on(const transport::Host& host, const transport::RemoteOptions& remote,
                         const repository::Repository& repository, const RestoreOptions& options,
                         unsigned jobs, bool verbose, const engine::Context& context) {
  transport::Handlers handlers;
  transport::serve_stores(
      handlers, [&](const auto&, const auto&) { return repository.shared_store(); },
      Access::append_only);
  Connection connection(transport::dial(host, remote, context.cancellation),
                        Connection::Side::client, std::move(handlers));
  auto arguments = base::to_record(options);
  arguments.add("location", repository.location())
      .add("key", key_to_field(repository.key()))
      .add_number("rate", context.most_bytes_per_second)
      .add_number("jobs", jobs)
      .add_number("verbose", verbose);
  const auto call = connection.call(method, arguments, context.cancellation,
                                    transport::receive_events(context.events, connection.peer()));
  try {
    return base::from_record<RestoreResult>(call->result());
  } catch (const base::Error&) {
    // The remote host needs the connection to release its pin.
    call->withdraw(transport::cleanup_time);
    throw;
  }
}

void serve_restores(transport::Handlers& handlers, const transport::Sandbox& sandbox,
                    Access access) {
  handlers[method] = [=](transport::Request& request) {
    transport::require_access(access, Access::full, "restore a cluster");
    if (sandbox.is_confined()) {
      base::throw_failure("cannot restore a cluster, whose tablespaces could lie outside --root");
    }
    const auto& arguments = request.arguments;
    std::shared_ptr<Connection> caller(std::shared_ptr<void>(), &request.connection);
    // The store is not cancelled with the request, so that the pin can still be released.
    const base::Cancellation never;
    const repository::Repository repository(
        std::make_shared<transport::RemoteStore>([&] { return caller; }, "", never),
        arguments.text("location"), repository::key_from_field(arguments.text("key")));
    transport::EventSender events(request.call, arguments.is_set("verbose"));
    try {
      const auto result =
          restore(repository, base::from_record<RestoreOptions>(arguments),
                  {events, request.cancellation, engine::plan_jobs(arguments.number("jobs")),
                   arguments.number("rate")});
      if (const auto healed = record_healed_objects(repository)) events.note(*healed);
      events.send_progress();
      return base::to_record(result);
    } catch (const repository::DamageFound& damage) {
      record_damage(repository, damage);
      throw;
    }
  };
}

}  // namespace barge::backup

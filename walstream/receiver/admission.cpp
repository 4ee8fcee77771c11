#include "walstream/receiver/admission.h"

#include <fmt/format.h>

#include "postgres/standby_names.h"
#include "walstream/segments/copy_mark.h"
#include "walstream/segments/wal_view.h"

namespace barge::walstream {
namespace {

using base::ErrorKind;
using postgres::Replication;

constexpr const char* default_application_name = "barge";

std::string copy_mark_of(Replication& server) try {
  return server.show(copy_mark_setting);
} catch (const postgres::ServerError& error) {
  if (error.sqlstate() != postgres::sqlstate::undefined_object) throw;
  return "";
}

void check_cluster(const Replication& server, const archive::Subject& found,
                   const SpoolClaim& claim) {
  const auto& held = claim.identity().value().subject;
  if (held.system_identifier == found.system_identifier &&
      held.wal_segment_bytes == found.wal_segment_bytes) {
    return;
  }
  throw Misdirected(
      ErrorKind::usage,
      fmt::format("{} is another cluster: it has system identifier {} and segments of {} bytes, "
                  "and the spool {} holds {} and {}",
                  server.description(), found.system_identifier, found.wal_segment_bytes,
                  base::quote(claim.place().path), held.system_identifier, held.wal_segment_bytes),
      "each needs a repository of its own: make one with 'barge init'");
}

// A repository that is not mounted is bad usage too, but one that can pass.
void refuse_for_good_if_usage(const std::function<void()>& check) {
  try {
    check();
  } catch (const base::Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    throw Misdirected(error.kind(), error.what(), error.hint());
  }
}

}  // namespace

Replication connect_to_source(postgres::ConnectParameters parameters,
                              const base::Cancellation& cancellation) {
  parameters.emplace("fallback_application_name", default_application_name);
  Replication server(parameters, cancellation);
  const auto hosts = server.parameter("host") + server.parameter("hostaddr");
  if (hosts.find(',') == std::string::npos || server.parameter("target_session_attrs") != "any" ||
      !server.is_standby()) {
    return server;
  }
  parameters["target_session_attrs"] = "read-write";
  try {
    return {parameters, cancellation};
  } catch (const base::Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    throw base::Error(ErrorKind::unreachable,
                      fmt::format("no host is a primary: {}", error.what()));
  }
}

bool rotate_hosts(postgres::ConnectParameters& parameters, const Replication& server) {
  bool has_several = false;
  for (const auto* keyword : {"host", "hostaddr", "port"}) {
    const auto list = server.parameter(keyword);
    const auto comma = list.find(',');
    if (comma == std::string::npos) continue;
    parameters[keyword] = list.substr(comma + 1) + ',' + list.substr(0, comma);
    has_several = true;
  }
  return has_several;
}

Timeline newest_timeline_with_wal(const archive::Repository& repository,
                                  const base::Cancellation& cancellation) {
  const WalView view(WalArchive::of(repository).value(), cancellation);
  Timeline newest{};
  for (const auto& [timeline, text] : view.histories())
    if (!view.list_from({timeline, {}}).empty()) newest = timeline;
  return newest;
}

void admit_server(Replication& server, SpoolClaim& claim, bool adopt,
                  const std::function<archive::Repository()>& open_repository) {
  const archive::Subject subject{server.identify().system_identifier,
                                 server.segment_size().bytes()};
  if (claim.identity()) check_cluster(server, subject, claim);
  const auto mark = copy_mark_of(server);
  if (claim.identity() && (mark.empty() || claim.has(adoption_name(mark)))) return;

  const auto repository = open_repository();
  claim.check_repository(repository);
  refuse_for_good_if_usage([&] { admit_cluster(repository, subject, mark, adopt); });
  if (!claim.identity()) claim.dedicate(repository, subject);
  if (!mark.empty()) claim.put(adoption_name(mark), mark);
}

postgres::TimelineHistory collect_histories(Replication& server, Timeline timeline,
                                            SpoolClaim& claim, const Histories& held) {
  const auto collect = [&](Timeline wanted) {
    const auto text = server.history(wanted);
    const postgres::TimelineHistory history(wanted, text.value_or(""));
    if (!text) return history;
    const auto name = postgres::history_name(wanted);
    if (!held.contains(wanted)) {
      claim.put(transport::ObjectName(name), *text);
    } else if (postgres::TimelineHistory(wanted, held.at(wanted)) != history) {
      throw Misdirected(
          ErrorKind::damaged,
          fmt::format("the {} of {} contradicts the one that is stored", name,
                      server.description()),
          "two servers were promoted to one timeline: give this one a repository of its own");
    }
    return history;
  };
  auto history = collect(timeline);
  for (const auto& span : history.spans())
    if (span.timeline != timeline) collect(span.timeline);
  return history;
}

void prepare_slot(Replication& server, const postgres::SlotName& slot, base::Events& events) {
  // Creating one that exists would put an error in the server's log.
  if (server.slot_start(slot)) return;
  if (!server.create_slot(slot)) {
    if (server.major_version() < 15) return;
    server.drop_slot(slot);
    server.create_slot(slot);
  }
  events.note(fmt::format("made the slot {}, in which the server keeps WAL until it is received",
                          base::quote(slot.text())));
}

bool tells_of_lost_slot(const Replication& server, const base::Error& error) {
  const auto* refusal = dynamic_cast<const postgres::ServerError*>(&error);
  return server.major_version() >= 18 && refusal != nullptr &&
         refusal->sqlstate() == postgres::sqlstate::slot_invalidated;
}

bool is_listed_as_standby(Replication& server, base::Events& events) {
  auto name = server.parameter("application_name");
  if (name.empty()) name = server.parameter("fallback_application_name");
  if (!postgres::names_standby(server.show("synchronous_standby_names"), name)) return false;
  const auto level = server.show("synchronous_commit");
  if (level == "remote_apply") {
    events.warn("synchronous_commit is remote_apply, so commits that wait for this receiver hang",
                "it applies no WAL: set synchronous_commit to on");
  } else if (level == "off" || level == "local") {
    events.warn(
        fmt::format("synchronous_commit is {}, so commits do not wait for this receiver", level),
        "set it to on, or a disaster can lose acknowledged commits");
  }
  return true;
}

}  // namespace barge::walstream

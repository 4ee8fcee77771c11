#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backup/health/health.h"
#include "cli/commands/upkeep_commands.h"
#include "cli/fleet.h"
#include "cli/options/connection_options.h"
#include "cli/options/repository_options.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

using backup::Finding;
using backup::Severity;

// The index is the exit code.
constexpr std::array state_names{"OK", "WARNING", "CRITICAL", "UNKNOWN"};
constexpr int unknown_state = 3;
// This stands for a limit that was not given, since its default depends on the repository.
constexpr auto default_age = std::chrono::milliseconds::min();

struct CheckRequest {
  RepositoryOptions repository;
  backup::HealthLimits limits{.backup_age = default_age, .wal_age = default_age};
  postgres::ConnectOptions server;
  std::string slot;
  Fleet fleet;
};

// A second repository is only as new as its last sync, so by default it may be a day further
// behind.
backup::HealthLimits with_defaults(backup::HealthLimits limits, bool is_second) {
  using std::chrono::hours;
  const backup::HealthLimits usual;
  if (limits.backup_age == default_age)
    limits.backup_age = is_second ? hours(50) : usual.backup_age;
  if (limits.wal_age == default_age) limits.wal_age = is_second ? hours(26) : usual.wal_age;
  return limits;
}

std::vector<Finding> examine(const CheckRequest& request, Invocation& invocation) {
  std::vector<Finding> findings;
  auto slot = request.slot;
  bool expects_pushes = false;
  const auto server = request.server.parameters();
  auto given = request.limits;
  given.asks_server = !server.empty();
  auto limits = with_defaults(given, false);
  std::optional<backup::Status> status;
  try {
    status = backup::read_status(request.repository.open(invocation), invocation.context());
    limits = with_defaults(given, status->is_second());
    findings = judge_repository(*status, limits, base::now());
    const bool expects_receiver = limits.wal_age || limits.requires_synchronous;
    if (slot.empty() && !status->receivers.empty() && expects_receiver)
      slot = status->main_receiver()->slot;
    expects_pushes = status->wal_segments > 0;
  } catch (const base::Error& error) {
    const bool is_down = error.kind() == base::ErrorKind::unreachable;
    if (!is_down && error.kind() != base::ErrorKind::damaged) throw;
    findings.push_back(
        {Severity::critical,
         is_down
             ? fmt::format(
                   "the repository is down, and a receiver keeps WAL in its spool meanwhile: {}",
                   error.what())
             : error.what()});
    if (slot.empty()) slot = "barge";
  }
  if (server.empty()) return findings;
  const auto name = slot.empty() ? std::nullopt : std::optional(postgres::SlotName(slot));
  std::ranges::move(judge_server(server, status ? &*status : nullptr, name, expects_pushes, limits,
                                 invocation.cancellation),
                    std::back_inserter(findings));
  return findings;
}

struct CheckResult {
  int state = 0;
  std::string text;
  JsonObject object;
};

CheckResult judge(const CheckRequest& request, Invocation& invocation) {
  // A monitoring system needs the answer sooner than a backup would give up.
  auto& store = invocation.options.store;
  store.retries =
      transport::RetryPolicy::within(std::min(store.remote.ssh.timeout, std::chrono::seconds(10)));
  auto findings = examine(request, invocation);
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
  std::vector<std::string> texts;
  std::vector<JsonObject> objects;
  for (const auto& [severity, text] : findings) {
    texts.push_back(text);
    objects.push_back(JsonObject()
                          .text("state", state_names.at(static_cast<std::size_t>(severity)))
                          .text("text", text));
  }
  const auto worst = static_cast<std::size_t>(findings.front().severity);
  return {static_cast<int>(worst), fmt::to_string(fmt::join(texts, "; ")),
          JsonObject().text("state", state_names.at(worst)).objects("findings", objects)};
}

const char* name_of_state(int state) { return state_names.at(static_cast<std::size_t>(state)); }

void print_state(int state, const std::string& text, const Invocation& invocation) {
  if (!invocation.options.quiet || state != 0)
    invocation.print(plugin_line(name_of_state(state), text));
}

void declare_check_request(Options& options, CheckRequest& request) {
  auto& limits = request.limits;
  request.repository.declare(options);
  request.fleet.declare(options);
  options.limit("--max-backup-age", limits.backup_age,
                "Maximum age of the newest backup, or off (default: 26h)");
  options.limit("--max-wal-age", limits.wal_age,
                "Maximum time since the receiver was caught up, or off (default: 5m)");
  options.limit("--max-verify-age", limits.verify_age,
                "Maximum time since the last verification, or off (default: 8d)");
  declare_connection(options, request.server);
  options.text("--slot", "NAME", request.slot,
               "The replication slot to check (default: the receiver's)");
  options.value(
      "--max-slot-lag", "SIZE",
      [&limits](const std::string& text) { limits.slot_lag_bytes = parse_size(text); },
      "How much WAL the slot may retain (default: 1GiB)");
  options.flag("--require-synchronous", limits.requires_synchronous,
               "Report CRITICAL unless commits wait for the receiver");
}

// A monitoring system shows the first line, so the worst state comes first.
void check_all(const CheckRequest& request, Invocation& invocation) {
  constexpr std::array worst_first{2, unknown_state, 1, 0};
  const auto answers = request.fleet.ask(invocation, declare_check_request, judge);
  std::vector<JsonObject> objects;
  for (const int state : worst_first) {
    for (const auto& [profile, location, result, failure] : answers) {
      if ((result ? result->state : unknown_state) != state) continue;
      invocation.answer = invocation.answer.value_or(state);
      auto& object = objects.emplace_back().text("profile", profile).text("repo", location);
      if (result) object.append(result->object);
      if (failure)
        object.text("state", name_of_state(state)).object("error", error_as_json(*failure));
      print_state(state, profile + ": " + (result ? result->text : failure.value().what()),
                  invocation);
    }
  }
  invocation.result.text("state", name_of_state(invocation.answer.value()))
      .objects("profiles", objects);
}

void check(const CheckRequest& request, Invocation& invocation) {
  if (request.fleet.is_given()) return check_all(request, invocation);
  const auto result = judge(request, invocation);
  invocation.answer = result.state;
  invocation.result.append(result.object);
  print_state(result.state, result.text, invocation);
}

Action declare_check_options(Options& options) {
  const auto request = std::make_shared<CheckRequest>();
  declare_check_request(options, *request);
  return [request](Invocation& invocation) { check(*request, invocation); };
}

}  // namespace

Command check_command() {
  return {"check",
          "Tell a monitoring system whether all is well",
          {"barge check --repo /srv/backups/main", "barge check --all",
           "barge check --repo /srv/backups/main -h db1 -U barge --require-synchronous"},
          declare_check_options,
          ExitCodes::monitoring};
}

}  // namespace barge::cli

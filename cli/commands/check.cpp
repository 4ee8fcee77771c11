#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>

#include "backup/health/health.h"
#include "cli/commands/upkeep_commands.h"
#include "cli/fleet.h"
#include "cli/options/connection_options.h"
#include "cli/options/health_options.h"
#include "cli/options/repository_options.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

using backup::Finding;
using backup::Severity;

// The index is the exit code.
constexpr std::array state_names{"OK", "WARNING", "CRITICAL", "UNKNOWN"};
constexpr int unknown_state = 3;

struct CheckRequest {
  RepositoryOptions repository;
  HealthOptions health;
  std::uint64_t slot_lag_bytes = backup::HealthLimits().slot_lag_bytes;
  postgres::ConnectOptions server;
  std::string slot;
  Fleet fleet;
};

std::vector<Finding> examine(const CheckRequest& request, Invocation& invocation) {
  std::vector<Finding> findings;
  auto slot = request.slot;
  const auto server = request.server.parameters();
  const auto limits_for = [&](bool is_second) {
    auto limits = request.health.limits(is_second);
    limits.slot_lag_bytes = request.slot_lag_bytes;
    limits.asks_server = !server.empty();
    return limits;
  };
  auto limits = limits_for(false);
  std::optional<repository::Repository> repository;
  std::optional<backup::Status> status;
  try {
    status = backup::read_status(repository.emplace(request.repository.open(invocation)),
                                 invocation.context());
    limits = limits_for(status->is_second());
    findings = judge_repository(*status, limits, base::now());
    if (const auto& backups = status->journal.backups;
        boost::iends_with(invocation.options.profile, second_suffix) && !backups.empty() &&
        backups.back().origin.empty())
      findings.push_back({Severity::critical,
                          "this is no second repository: its newest backup has not come by sync"});
    const bool expects_receiver = limits.wal_age || limits.requires_synchronous;
    if (slot.empty() && !status->receivers.empty() && expects_receiver)
      slot = status->main_receiver()->slot;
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
  std::ranges::move(
      judge_server(server, repository ? &*repository : nullptr, status ? &*status : nullptr, name,
                   limits, invocation.cancellation),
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
  request.repository.declare(options);
  request.fleet.declare(options);
  request.health.declare(options);
  declare_connection(options, request.server);
  options.text("--slot", "NAME", request.slot,
               "The replication slot to check (default: the receiver's)");
  options.value(
      "--max-slot-lag", "SIZE",
      [&request](const std::string& text) { request.slot_lag_bytes = parse_size(text); },
      "How much WAL the server may have yet to send (default: 1GiB)");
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

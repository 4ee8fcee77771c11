#include "backup/sync/sync.h"

#include <fmt/core.h>
#include <set>

#include "base/refused.h"
#include "cli/commands/upkeep_commands.h"
#include "cli/interrupt.h"
#include "cli/options/key_file.h"
#include "cli/options/repository_options.h"
#include "cli/output/loss_report.h"
#include "cli/runs/tracked_run.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

using repository::Repository;

struct SyncRequest {
  RepositoryOptions first;
  SecondRepositoryOptions second;
  bool allows_plain = false;
  bool follows = false;
  backup::SyncOptions options;
};

// Without --to-key-file, --key-file applies to each repository that is encrypted. If one repository
// fails to open, the other still records the failure.
std::pair<Repository, Repository> open_both(const SyncRequest& request, Invocation& invocation,
                                            TrackedRun& run) {
  const auto& global = invocation.options;
  const auto& second_location = request.second.repository.location;
  const std::shared_ptr first =
      request.first.address(global.store)->open(invocation.reader_cancellation);
  request.second.repository.address(global.store);  // A location that is not valid is bad usage.
  run.begin(request.first.location);
  run.set_destination(second_location);
  run.expect_success();
  const auto first_key = read_key(global.key, invocation.cancellation);
  std::shared_ptr<transport::Store> second;
  const auto second_store = [&] {
    if (!second) second = request.second.open_store(global, invocation.store_cancellation);
    return second;
  };
  const bool may_share_key = first_key && !request.second.key.is_given();
  const auto shares_key = [&] {
    return may_share_key && Repository::is_encrypted(second_store(), second_location) == true;
  };
  const auto open_first = [&] {
    const bool is_plain = may_share_key &&
                          Repository::is_encrypted(first, request.first.location) == false &&
                          shares_key();
    invocation.repository
        .emplace(first, request.first.location, is_plain ? std::nullopt : first_key)
        .require_current_key();
    return invocation.repository.value();
  };
  const auto open_second = [&] {
    Repository opened(
        second_store(), second_location,
        shares_key() ? first_key : read_key(request.second.key, invocation.cancellation));
    opened.require_current_key();
    return opened;
  };
  try {
    run.open(request.first, open_first);
  } catch (const base::Error& error) {
    try {
      run.open_destination(request.second, open_second);
    } catch (const base::Error&) {
      throw base::Error(error);
    }
    throw;
  }
  return {invocation.repository.value(), run.open_destination(request.second, open_second)};
}

void describe_totals(const backup::SyncReport& report, Invocation& invocation, TrackedRun& run) {
  run.record().stored_bytes = report.stored_bytes;
  invocation.result.texts("backups", report.backups)
      .number("wal_segments", report.wal_segments)
      .number("bytes_stored", report.stored_bytes);
}

// An interrupt is the regular way to end.
void follow_until_interrupt(const SyncRequest& request, const Repository& first,
                            const Repository& second, Invocation& invocation, TrackedRun& run) {
  auto& console = invocation.console;
  console.show_all_warnings();
  invocation.options.exit_codes = ExitCodes::without_warnings;
  backup::SyncReport total;
  std::set<std::string> known_damage;
  try {
    follow(
        first, second, request.options, invocation.context(),
        [&](const backup::SyncReport& report) {
          for (const auto& id : report.backups)
            console.tell("copied the backup " + total.backups.emplace_back(id));
          total.wal_segments += report.wal_segments;
          total.stored_bytes += report.stored_bytes;
          for (const auto& problems : {report.damage, report.repair.problems})
            for (const auto& problem : problems)
              if (known_damage.insert(problem).second)
                console.warn(problem, "run 'barge verify' and 'barge repair'");
        },
        [&](const std::optional<base::Error>& failure) {
          run.restart(failure);
          run.set_unsolved(failure);
        });
  } catch (const base::Error& error) {
    if (error.kind() != base::ErrorKind::cancelled) throw;
  }
  describe_totals(total, invocation, run);
}

void sync(const SyncRequest& request, Invocation& invocation, TrackedRun& run) {
  if (!request.second.repository.is_given())
    base::throw_usage("name the second repository with --to LOCATION",
                      "make it with 'barge init' first");
  if (request.follows && request.first.as_of)
    base::throw_usage(
        "--follow cannot be combined with --as-of, since nothing arrives in the past");
  const InterruptHandler interrupts(invocation);
  const auto [first, second] = open_both(request, invocation, run);
  // Whoever controls the destination's storage could have replaced an encrypted repository with an
  // unencrypted one.
  if (first.is_encrypted() && !second.is_encrypted() && !request.allows_plain) {
    base::throw_refused(base::quote(second.location()) +
                            " is not encrypted, so the backups would be stored there in the clear",
                        "if that is intended, give --to-plain");
  }
  // The note that pinning has failed must be printed even when standard error is a log file.
  invocation.console.always_show_notes();
  if (request.follows) return follow_until_interrupt(request, first, second, invocation, run);
  invocation.console.start_progress("copying");
  const auto report = backup::sync(first, second, request.options, invocation.context());
  describe_totals(report, invocation, run);
  report_repair(report.repair, second.location(), invocation);
  if (const auto healed = record_healed_objects(second)) invocation.console.tell(*healed);
  if (!report.damage.empty()) {
    throw base::Error(base::ErrorKind::damaged,
                      fmt::format("not everything was copied: {}{}", report.damage.front(),
                                  report.damage.size() > 1 ? ", and more" : ""),
                      "run 'barge repair' and 'barge backup' on " + base::quote(first.location()));
  }
  invocation.summary_verb =
      fmt::format("copied {} and {} of", format_count(report.wal_segments, "WAL segment"),
                  format_count(report.backups.size(), "backup"));
}

Action declare_sync_options(Options& options) {
  const auto request = std::make_shared<SyncRequest>();
  request->first.declare_for_reading(options);
  request->second.declare(options, "to", "The second repository");
  options.flag("--to-plain", request->allows_plain,
               "Allow copying an encrypted repository into an unencrypted one");
  options.flag("--follow", request->follows, "Keep copying what arrives, until interrupted");
  declare_wait(options, request->options.wait);
  declare_reserve(options, request->options.reserve_bytes);
  return track_runs(options, [request](Invocation& invocation, TrackedRun& run) {
    sync(*request, invocation, run);
  });
}

}  // namespace

Command sync_command() {
  return {"sync",
          "Bring a second repository up to date",
          {"barge sync --repo /srv/backups/main --to s3://backups/main --to-key-file offsite.key"},
          declare_sync_options};
}

}  // namespace barge::cli

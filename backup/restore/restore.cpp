#include "backup/restore/restore.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "backup/health/restore_check.h"
#include "backup/restore/bad_pages.h"
#include "backup/restore/copy_settings.h"
#include "backup/restore/former_copy.h"
#include "backup/restore/restore_command.h"
#include "backup/restore/salvage.h"
#include "backup/restore/section_copy.h"
#include "backup/restore/server_start.h"
#include "backup/restore/skeleton.h"
#include "backup/restore/space_check.h"
#include "backup/restore/target.h"
#include "base/error.h"
#include "postgres/files/control_file.h"
#include "repository/repair/lost_records.h"
#include "repository/restore_pin.h"
#include "transport/store/ask_ahead.h"
#include "walstream/segments/copy_mark.h"

namespace barge::backup {
namespace {

postgres::ControlFile read_control(const Plan& plan) {
  const auto content = plan.wal.files().read_file(
      section::control, archive::RelativePath::parse(postgres::control_file_path), base::mebibyte);
  auto control = content
                     ? postgres::ControlFile::parse(std::string(base::as_text(content->bytes())))
                     : std::nullopt;
  if (!control) base::throw_damaged("the backup " + plan.backup.backup.id + " has no pg_control");
  return std::move(*control);
}

// Returns nullopt if the restore is to copy the WAL into pg_wal.
std::optional<RestoreCommand> choose_restore_command(const Catalog& catalog, const Plan& plan,
                                                     const RestoreOptions& options,
                                                     const engine::Context& context) {
  if (!options.is_standby && (options.copies_wal || !plan.goes_past_backup())) return std::nullopt;
  auto arguments = options.wal_get_arguments;
  arguments.push_back(fmt::format("--generation={}", catalog.generation().number));
  RestoreCommand command(arguments);
  const auto is_given = [](std::string_view text) { return text.starts_with("restore_command"); };
  if (!options.is_for_another_host || std::ranges::any_of(options.settings, is_given))
    return command;
  const auto problem = command.find_problem({}, context.cancellation);
  if (!problem) return command;
  if (!options.is_standby || options.primary.empty()) {
    base::throw_usage("the server could not fetch WAL from that host: " + *problem,
                      options.is_standby
                          ? "let it read the repository, or give --primary"
                          : "let it read the repository, or leave out --no-copy-wal");
  }
  context.events.note(fmt::format(
      "that host cannot read the repository ({}), so the standby gets the archived WAL now, and "
      "all later WAL from its primary",
      *problem));
  return std::nullopt;
}

Recovery plan_recovery(const Catalog& catalog, const Plan& plan,
                       const postgres::ControlFile& control, const RestoreOptions& options,
                       const std::optional<RestoreCommand>& restore_command) {
  const auto& record = plan.backup.record;
  // A backup record from an earlier release lacks has_minimal_wal, so the planner may have missed
  // it.
  if (control.has_minimal_wal && (plan.goes_past_backup() || options.is_standby)) {
    throw MinimalWal(options.target, {record.stop_timeline, record.stop},
                     fmt::format("'--backup {}' restores the backup alone", plan.backup.backup.id));
  }
  Recovery recovery{.last_record = plan.last_start,
                    .restore_command = restore_command ? restore_command->text() : "",
                    .needs = plan.needs,
                    .copy_mark = walstream::new_copy_mark(catalog.repository().id())};
  recovery.needs.limits.raise_to(control.limits);
  if (options.is_standby) {
    // With "latest", the standby would follow the highest timeline, which may not be the planned
    // one.
    const auto timeline = plan.wal.history().timeline();
    if (options.target.timeline || catalog.highest_used_timeline() > timeline)
      recovery.timeline = timeline;
    return recovery;
  }
  if (plan.timeline != record.start_timeline) recovery.timeline = plan.timeline;
  // A cluster that had crashed becomes consistent only at the end of pg_wal, so it cannot have a
  // recovery target.
  if (!restore_command && record.kind == BackupKind::offline &&
      !(control.is_shut_down() && plan.goes_past_backup())) {
    recovery.last_record.reset();
    // After a crash with wal_level = minimal, only ordinary crash recovery works.
    recovery.is_needed =
        control.state != postgres::ClusterState::shut_down && !control.has_minimal_wal;
    refuse_offline_pause(options);
  }
  check_recovery(recovery, options);
  return recovery;
}

// A server accepts queries, and pg_ctl returns, once the cluster is consistent. Moving the
// consistency point to the target ensures that no client sees rows from an earlier time.
void delay_consistency(postgres::ControlFile& control, const Plan& plan, const Recovery& recovery,
                       const RestoreOptions& options) {
  if (plan.goes_past_backup() && recovery.last_record && options.scratch_tablespaces.empty() &&
      (!options.is_standby || options.starts))
    control.set_min_recovery_point(plan.last_end, plan.timeline);
}

// Returns whether the server's user can fetch WAL. That user may be unable to read what root can.
bool check_as_servers_user(const RestoreCommand& command, const RestoreDestination& destination,
                           const engine::Context& context) {
  const ServerUser user(destination.directory(), context.cancellation);
  const auto problem =
      user.id() == ::geteuid() ? std::nullopt : command.find_problem(user, context.cancellation);
  if (!problem) return true;
  context.events.warn("the server's user cannot fetch WAL: " + *problem,
                      "let it run barge and read the repository before you start the server");
  return false;
}

// A tool such as Patroni may remove recovery.signal. The server then does crash recovery, which
// reads only pg_wal, stays on the backup's timeline, and is skipped after a clean shutdown.
bool would_stop_early_without_signal(const Plan& plan, const postgres::ControlFile& control,
                                     const Recovery& recovery, const RestoreOptions& options) {
  if (options.is_standby || !options.scratch_tablespaces.empty() || !recovery.last_record)
    return false;
  const auto& record = plan.backup.record;
  if (record.kind == BackupKind::offline) return control.is_shut_down();
  return plan.timeline != record.start_timeline || !recovery.restore_command.empty();
}

void report_plan(const Plan& plan, const Target& target, RestoreDestination& destination,
                 base::Events& events) {
  const auto& backup = plan.backup.backup;
  const auto& record = plan.backup.record;
  events.note(fmt::format("backup {} of {}: {} files, {} MiB", backup.id,
                          base::format_time(record.stop_time), backup.files,
                          (backup.bytes + base::mebibyte - 1) / base::mebibyte));
  events.note(fmt::format("target: {}, at {} on timeline {}; WAL segments to replay: {}",
                          describe(target), plan.last_start.text(), number_of(plan.timeline),
                          plan.segment_count()));
  if (plan.last_commit) events.note("last commit: " + base::format_time(*plan.last_commit));
  for (const auto& [oid, location] : destination.tablespaces().backed_up())
    events.note(fmt::format("tablespace {}: {}", oid, base::quote(location)));
  for (const auto& [created, location] : destination.tablespaces().created())
    events.note(fmt::format("tablespace {}, which recovery creates: {}", created.creation.oid,
                            base::quote(location)));
  warn_of_bad_pages(record, events);
}

// Sets `backup_id` as soon as the backup is chosen.
RestoreResult plan_and_copy(const repository::Repository& repository, const RestoreOptions& options,
                            const engine::Context& context, Skeleton* skeleton,
                            std::string& backup_id) {
  check_settings(options);
  repository.require_content_key();
  // The repository remembers the subject for the catalog.
  const auto subject =
      transport::ask_ahead(repository.store(), [&] { return repository.subject(); });
  repository::Journal journal(repository);
  if (journal.backups().empty()) look_for_lost_records(repository, journal);
  auto target = options.target;
  if (options.is_standby) target.kind = Target::Kind::latest;
  const auto catalog = open_catalog_for(repository, journal, target, context.cancellation);
  catalog.wal().warn_of_unusable_wal(context.events);
  // The destination is checked first, so that a refusal need not wait for the WAL to be read.
  RestoreDestination::check_directory(options, catalog.generation().subject.system_identifier);
  std::optional<repository::RestorePin> own_pin;
  auto& pin = skeleton != nullptr ? skeleton->pin : own_pin;
  KeptWal kept_wal(options.wal_directory.empty() ? options.directory : options.wal_directory);
  if (options.dry_run || !(options.is_standby ? options.is_for_another_host : options.copies_wal))
    kept_wal.discard();
  const auto on_choice = [&](const std::string& id) {
    backup_id = id;
    if (!options.dry_run) pin.emplace(journal, id, context);
  };
  const auto plan = make_plan(catalog, journal, target, context, on_choice, &kept_wal);
  const auto& backup = plan.backup.backup;
  const auto& record = plan.backup.record;

  const bool is_scratch = !options.scratch_tablespaces.empty();
  const bool needs_all_files = skeleton == nullptr || !is_scratch;
  auto reading_control =
      transport::ask_ahead(repository.store(), [&] { return read_control(plan); });
  if (!target.is_salvage && needs_all_files)
    check_objects(plan, repository::Inventory::of(repository));
  check_can_start(options, record.major_version, context.cancellation);
  auto control = reading_control.get();
  const auto restore_command = choose_restore_command(catalog, plan, options, context);
  auto recovery = plan_recovery(catalog, plan, control, options, restore_command);
  const bool copies_wal = !restore_command;
  RestoreDestination destination(options, record);
  destination.tablespaces().place_created(plan.created_tablespaces,
                                          copies_wal && !options.is_standby);
  check_former_copy(destination, context);
  if (options.is_instant) destination.check_can_be_mounted();
  try {
    check_space(repository, plan, destination, needs_all_files, copies_wal);
  } catch (const base::Error&) {
    kept_wal.discard();
    check_space(repository, plan, destination, needs_all_files, copies_wal);
  }
  report_plan(plan, target, destination, context.events);
  RestoreResult result{destination.directory(), backup.id,        plan.timeline,
                       plan.last_start,         plan.last_commit, plan.segment_count()};
  result.lost_wal = plan.lost_wal;
  if (options.dry_run) return result;

  destination.begin();
  auto kept = find_configuration(destination);
  if (is_scratch) kept = {"postgresql.conf", "postgresql.auto.conf"};
  clear_wal(destination, catalog, context);
  archive::Losses losses;
  if (skeleton != nullptr)
    skeleton->lay_out(destination.directory(), destination.tablespaces().backed_up());
  copy_sections(repository, plan, destination, kept, target.is_salvage ? &losses : nullptr,
                skeleton, context);
  result.losses = losses.list();
  record_losses(repository, backup.id, losses);
  if (result.has_losses()) finish_salvage(destination, plan, result, context);
  recovery.has_lost_pages = !result.losses.empty();
  if (is_scratch) destination.write_file("postgresql.conf", {});
  copy_histories(catalog, plan, destination);
  if (copies_wal) copy_wal(plan, destination, context);
  kept_wal.discard();
  if (would_stop_early_without_signal(plan, control, recovery, options))
    recovery.holds_back_wal = hold_back_first_segment(plan, destination);
  if (options.is_standby && recovery.timeline && !options.target.timeline) {
    context.events.note(fmt::format(
        "a test copy has taken a higher timeline, so this standby is set to stay on timeline {}; "
        "change its recovery_target_timeline at a failover",
        number_of(*recovery.timeline)));
  }
  write_settings(destination, record, recovery, kept.contains("postgresql.auto.conf"), context);
  const bool gets_wal =
      !restore_command || check_as_servers_user(*restore_command, destination, context);
  delay_consistency(control, plan, recovery, options);
  // In any other state, PostgreSQL 13 first opens and syncs every file. A backup_label makes it
  // recover all the same, and `complete` syncs the files.
  if (options.is_instant && record.major_version == 13 && record.kind != BackupKind::offline)
    control.set_state(postgres::ClusterState::shut_down_in_recovery);
  // This comes first, so that an interrupt cannot leave a complete cluster without its pin.
  const bool outlives_process = !copies_wal && skeleton == nullptr;
  if (outlives_process) pin.value().let_lapse();
  try {
    context.cancellation.check();
    destination.complete(base::as_bytes(control.content));
  } catch (const std::exception&) {
    if (outlives_process) pin.value().release();
    throw;
  }
  if (options.starts && !gets_wal && options.primary.empty())
    base::throw_failure("the copy is restored, but not started: it would get no WAL");
  if (options.starts && options.is_standby && !plan.needs.can_take_queries) {
    context.events.note(
        "the standby takes queries only once a transaction with over 64 "
        "subtransactions has ended on its primary, and --start waits for that");
  }
  if (skeleton != nullptr) skeleton->outside_configuration = destination.outside_configuration();
  if (is_scratch || skeleton != nullptr) return result;
  try {
    prepare_or_start_server(result, destination, record.major_version, context);
  } catch (const base::Error& error) {
    if (!result.has_losses() || error.kind() != base::ErrorKind::failed) throw;
    throw base::Error(base::ErrorKind::damaged, error.what(), error.hint());
  }
  return result;
}

}  // namespace

RestoreResult restore(const repository::Repository& repository, const RestoreOptions& options,
                      const engine::Context& context, Skeleton* skeleton) {
  std::string backup_id;
  return repository::reading_backup(
      backup_id, [&] { return plan_and_copy(repository, options, context, skeleton, backup_id); });
}

}  // namespace barge::backup

#include "backup/restore/copy_settings.h"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>

#include "backup/restore/host_checks.h"
#include "backup/restore/isolation.h"
#include "backup/restore/paths.h"
#include "base/error.h"
#include "base/path_text.h"
#include "base/text.h"
#include "postgres/client/replication.h"

namespace barge::backup {
namespace {

namespace fs = std::filesystem;

std::pair<std::string, std::string> parse_setting(const std::string& text) {
  const auto sign = text.find('=');
  if (sign == std::string::npos)
    base::throw_usage("--set takes NAME=VALUE, not " + base::quote(text));
  auto value = boost::trim_copy(text.substr(sign + 1));
  if (const auto line = postgres::SettingLine::parse(text); line && value.starts_with('\''))
    value = line->value;
  return {boost::trim_copy(text.substr(0, sign)), value};
}

bool is_isolated(const RestoreOptions& options) {
  return !options.keeps_settings && !options.is_standby;
}

void raise_limits(CopyConfiguration& settings, const postgres::Limits& limits, bool overrides_user,
                  base::Events& events) {
  for (std::size_t i = 0; i < postgres::limit_settings.size(); ++i) {
    const auto [name, default_value] = postgres::limit_settings.at(i);
    const auto number_in = [fallback = default_value](const std::string& text) {
      return base::parse_integer<std::uint32_t>(text).value_or(fallback);
    };
    const auto needed = limits.values.at(i);
    const auto present = number_in(settings.find(name));
    if (needed <= std::min(present, number_in(settings.find_with_other_file(name)))) continue;
    settings.set(name, std::to_string(std::max(needed, present)));
    if (!settings.is_given(name) || !overrides_user) continue;
    settings.force_for_recovery(name, std::to_string(needed));
    events.note(fmt::format(
        "recovery needs {} = {}; your value applies from the first restart after recovery", name,
        needed));
  }
}

bool has_in_place_tablespace(const RestoreDestination& destination) {
  return std::ranges::any_of(fs::directory_iterator(destination.directory() / "pg_tblspc"),
                             [](const auto& item) { return !item.is_symlink(); });
}

void configure_standby(CopyConfiguration& settings, const RestoreOptions& options) {
  if (!options.primary.empty()) settings.set_for_recovery("primary_conninfo", options.primary);
  // In a backup of a standby, primary_slot_name names the slot that the source still uses.
  settings.set_for_recovery("primary_slot_name", options.slot);
}

void configure_target(CopyConfiguration& settings, const RestoreOptions& options,
                      const Recovery& recovery, int major_version) {
  settings.reset_for_recovery("recovery_min_apply_delay", "0");
  if (!recovery.last_record) return;
  settings.set_for_recovery("recovery_target_lsn", recovery.last_record->text());
  settings.reset_for_recovery("recovery_target_inclusive", "on");
  settings.set_for_recovery("recovery_target_action", options.pauses ? "pause" : "promote");
  // Prefetching could ask for a segment that lies in a gap after the target.
  if (!recovery.restore_command.empty() && major_version >= 15)
    settings.set_for_recovery("recovery_prefetch", "off");
}

void configure_recovery(CopyConfiguration& settings, const RestoreDestination& destination,
                        const Recovery& recovery, int major_version) {
  const auto& options = destination.options();
  // These are cleared first, because an empty value after a target would count as a second target.
  for (const auto* kind : {"", "_lsn", "_name", "_time", "_xid"})
    settings.reset_for_recovery(std::string("recovery_target") + kind, "");
  settings.reset_for_recovery("archive_cleanup_command", "");
  auto command = recovery.restore_command.empty() ? "false" : recovery.restore_command;
  // The server looks in pg_wal after the command has failed.
  if (recovery.holds_back_wal)
    command = fmt::format("mv {}/* pg_wal 2>/dev/null; {}", held_back_directory, command);
  // Even a barge that is missing or killed must not shut a standby down.
  if (options.is_standby && !recovery.restore_command.empty()) command += " || exit 1";
  settings.set_for_recovery("restore_command", command);
  settings.set_for_recovery("recovery_target_timeline",
                            recovery.timeline    ? std::to_string(number_of(*recovery.timeline))
                            : options.is_standby ? "latest"
                                                 : "current");
  // Otherwise the server opens and syncs each file before it begins.
  if (major_version >= 14) settings.set_for_recovery("recovery_init_sync_method", "syncfs");
  if (recovery.needs.creates_in_place_tablespace || has_in_place_tablespace(destination))
    settings.set_for_recovery("allow_in_place_tablespaces", "on");
  // Without checksums, replay reads some pages of which the WAL has no image.
  if (recovery.has_lost_pages) {
    settings.set_for_recovery("zero_damaged_pages", "on");
    settings.set_for_recovery("ignore_invalid_pages", "on");
  }
  // The source's configuration may say minimal although its server still ran with a higher level.
  if (boost::iequals(settings.find("wal_level"), "minimal")) settings.set("wal_level", "replica");
  // Without hot_standby, pg_ctl returns as soon as recovery begins, and the server cannot pause.
  if (!settings.is_on("hot_standby", true) && (options.pauses || options.starts))
    settings.force_for_recovery("hot_standby", "on");
  if (!settings.is_on("hot_standby", true) && !options.is_standby)
    settings.set_for_recovery("hot_standby", "on");
  options.is_standby ? configure_standby(settings, options)
                     : configure_target(settings, options, recovery, major_version);
}

void prepare_for_mount(CopyConfiguration& settings, const fs::path& directory) {
  // Without fsync, a kill of barge would be to the server what a power cut is.
  if (!settings.is_on("fsync", true)) settings.set("fsync", "on");
  for (const auto& place : settings.find_list("unix_socket_directories")) {
    if (place.starts_with('@') || !base::is_inside(base::normal_path(directory / place), directory))
      continue;
    base::throw_usage("with --instant, the server's socket cannot be inside the data directory",
                      "give it another place with --set unix_socket_directories=DIR");
  }
}

// The server reads data_directory only from postgresql.conf.
void point_at_own_directory(const RestoreDestination& destination) {
  postgres::Settings settings;
  settings.read(destination.directory() / "postgresql.conf");
  const auto found = settings.find("data_directory");
  if (!found || is_same_directory(*found, destination.directory())) return;
  destination.replace_file(
      "postgresql.conf",
      base::as_bytes(settings.files().front().text + '\n' +
                     postgres::format_setting("data_directory", destination.directory().native())));
}

}  // namespace

void check_settings(const RestoreOptions& options) {
  for (const auto& text : options.settings) {
    const auto [name, value] = parse_setting(text);
    postgres::format_setting(name, value);
  }
  postgres::format_setting("primary_conninfo", options.primary);
  if (!options.slot.empty()) (void)postgres::SlotName(options.slot);
  postgres::format_setting("data_directory", options.directory);
}

void refuse_offline_pause(const RestoreOptions& options) {
  if (!options.pauses) return;
  base::throw_usage("recovery from this offline backup cannot pause", "leave out --action pause");
}

void check_recovery(const Recovery& recovery, const RestoreOptions& options) {
  if (options.pauses && !recovery.needs.can_take_queries) {
    base::throw_usage(
        "the server could not pause at that target: a transaction with over 64 "
        "subtransactions is open from the backup's start to the target",
        "name an earlier backup with --backup, or leave out --action pause");
  }
  const auto names_libraries = [](const std::string& text) {
    return boost::iequals(parse_setting(text).first, "shared_preload_libraries");
  };
  if (recovery.needs.has_extension_records && is_isolated(options) &&
      std::ranges::none_of(options.settings, names_libraries)) {
    base::throw_usage(
        "the WAL has records that only an extension can replay, and a copy preloads "
        "no library that barge does not know",
        "name it with --set shared_preload_libraries=NAME");
  }
}

void write_settings(const RestoreDestination& destination, const ClusterRecord& record,
                    const Recovery& recovery, bool was_kept, const engine::Context& context) {
  const auto& options = destination.options();
  const bool is_scratch = !options.scratch_tablespaces.empty();
  if (!destination.has_outside_configuration()) point_at_own_directory(destination);
  if (const auto& other = destination.config_files().other; other && !is_scratch) {
    context.events.note(fmt::format(
        "the copy has the backup's configuration, but pg_ctlcluster would start it with {}",
        base::quote(other->native())));
  }
  CopyConfiguration settings(destination, was_kept);
  for (const auto& text : options.settings) {
    const auto [name, value] = parse_setting(text);
    settings.set_as_given(name, value);
  }
  if (is_isolated(options)) isolate(settings, destination, recovery.copy_mark, context.events);
  // Even a server that has no WAL to replay loads its prepared transactions. A scratch server
  // accepts no queries during recovery, and so can keep lower limits.
  raise_limits(settings, recovery.needs.limits, recovery.is_needed && !is_scratch, context.events);
  if (recovery.is_needed) {
    configure_recovery(settings, destination, recovery, record.major_version);
    std::vector<std::string> cleanup;
    if (recovery.holds_back_wal) cleanup.push_back(fmt::format("rm -rf {}", held_back_directory));
    // Queries must not run with zero_damaged_pages, so the server is made to reload.
    if (recovery.has_lost_pages) cleanup.emplace_back("kill -HUP $(head -n 1 postmaster.pid)");
    settings.remove_at_end_of_recovery(fmt::to_string(fmt::join(cleanup, " && ")));
    destination.write_file(options.is_standby ? "standby.signal" : "recovery.signal", {});
  }
  if (is_scratch) return settings.write();
  if (options.is_instant) prepare_for_mount(settings, destination.directory());
  const HostChecks host(destination, record, settings, context);
  host.adapt_settings();
  settings.write();
  host.check_installation();
}

}  // namespace barge::backup

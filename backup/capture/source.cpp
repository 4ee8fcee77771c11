#include "backup/capture/source.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "backup/capture/configuration.h"
#include "backup/capture/stopped_wal.h"
#include "base/accounts.h"
#include "base/environment.h"
#include "base/small_file.h"
#include "base/text.h"
#include "postgres/files/data_directory.h"
#include "postgres/files/settings_file.h"
#include "walstream/segments/copy_mark.h"

namespace barge::backup {
namespace {

namespace fs = std::filesystem;
using base::ErrorKind;

bool exists(const std::string& path) { return base::identity_at(AT_FDCWD, path).has_value(); }

// Like postgres -D, accepts a directory of configuration files and follows its data_directory
// setting.
void follow_given_directory(const std::string& given, ClusterRecord& record) {
  const auto real = [](const fs::path& path) {
    std::error_code error;
    auto found = fs::canonical(path, error);
    if (error) base::throw_file_error("open", path.native(), error.value());
    return found;
  };
  const auto directory = real(given);
  record.data_directory = directory;
  postgres::Settings settings;
  if (exists(directory / "PG_VERSION") || !settings.read(directory / "postgresql.conf")) return;
  record.config_file = directory / "postgresql.conf";
  record.data_directory = real(directory / settings.find("data_directory").value_or("."));
}

bool is_given(const postgres::ConnectParameters& parameters, const char* keyword,
              const char* variable) {
  return parameters.contains(keyword) || ::secure_getenv(variable) != nullptr ||
         parameters.contains("service") || ::secure_getenv("PGSERVICE") != nullptr;
}

// Fills in the parameters that the user has not given from `lock_file`, the content of the server's
// postmaster.pid, if that is known.
postgres::ConnectParameters with_defaults(postgres::ConnectParameters parameters,
                                          const std::string& lock_file) {
  // Few roles have a database with the same name, which is libpq's default.
  if (!is_given(parameters, "dbname", "PGDATABASE")) parameters["dbname"] = "postgres";
  // In postmaster.pid, the fourth line is the port, and the fifth is the socket directory or else
  // an address.
  const auto lines = base::split(lock_file, '\n');
  if (lines.size() < 5) return parameters;
  if (!is_given(parameters, "port", "PGPORT")) parameters["port"] = lines[3];
  if (!is_given(parameters, "host", "PGHOST") && !is_given(parameters, "hostaddr", "PGHOSTADDR"))
    parameters["host"] = lines[4] == "*" ? "localhost" : lines[4];
  return parameters;
}

// Returns null if `directory` is given and no server runs on it.
std::unique_ptr<BackupSession> connect(const CaptureOptions& options, const std::string& directory,
                                       const base::Cancellation& cancellation) {
  const auto parameters = options.server.parameters();
  if (directory.empty())
    return std::make_unique<BackupSession>(with_defaults(parameters, ""), cancellation);
  const auto lock_file = base::read_small_file(directory + "/postmaster.pid");
  if (!lock_file) return nullptr;
  const auto open = [&] {
    return std::make_unique<BackupSession>(with_defaults(parameters, *lock_file), cancellation);
  };
  if (postgres::find_running_server(base::open_file(directory, O_PATH | O_DIRECTORY).get()))
    return open();
  // The server has crashed, or runs in a container whose processes are not visible here.
  try {
    return parameters.empty() ? nullptr : open();
  } catch (const base::Error& error) {
    if (error.kind() != ErrorKind::unreachable) throw;
    return nullptr;
  }
}

void ask_for_paths(BackupSession& session, ClusterRecord& record) {
  const auto own = session.setting("data_directory");
  if (record.data_directory.empty()) {
    if (own.empty()) {
      base::throw_usage("the role may not see the data directory of " + session.description(),
                        "give it with -D, or GRANT pg_read_all_settings to the role");
    }
    if (!exists(own + "/PG_VERSION")) {
      base::throw_usage(
          fmt::format("cannot read {}, the data directory of {}: {}", base::quote(own),
                      session.description(), base::describe_errno(errno)),
          "barge reads the files itself: run it as their owner on the server's host, "
          "or give --via HOST");
    }
    record.data_directory = own;
  }
  // A server in a container knows its files by other paths.
  if (base::identity_at(AT_FDCWD, own) != base::identity_at(AT_FDCWD, record.data_directory))
    return;
  record.config_file = session.setting("config_file");
  record.hba_file = session.setting("hba_file");
  record.ident_file = session.setting("ident_file");
}

archive::Metadata metadata_for_files_in(const std::string& directory) {
  const auto status = base::status_of(base::open_file(directory, O_PATH).get(), directory);
  base::Accounts accounts;
  archive::Metadata metadata;
  metadata.mode = status.st_mode & 0640U;
  metadata.uid = status.st_uid;
  metadata.gid = status.st_gid;
  metadata.user = accounts.user_name(status.st_uid);
  metadata.group = accounts.group_name(status.st_gid);
  metadata.mtime = archive::Timestamp{std::time(nullptr), 0};
  return metadata;
}

}  // namespace

Source::Source(const CaptureOptions& options, const base::Cancellation& cancellation) {
  if (!options.data_directory.empty()) follow_given_directory(options.data_directory, record);
  session = connect(options, record.data_directory, cancellation);
  if (session) {
    session->check_abilities();
    ask_for_paths(*session, record);
  }
  const auto& directory = record.data_directory;
  record.major_version = postgres::read_major_version(directory);
  control = postgres::read_control_file(directory);
  record.system_identifier = control.system_identifier;
  record.catalog_version = control.catalog_version;
  record.wal_segment_bytes = postgres::SegmentSize(control.wal_segment_bytes).bytes();
  record.has_minimal_wal = control.has_minimal_wal;
  record.was_in_recovery = control.state == postgres::ClusterState::in_archive_recovery ||
                           control.state == postgres::ClusterState::shut_down_in_recovery;
  record.label = options.label;
  record.host = base::host_name();
  file_metadata = metadata_for_files_in(directory);
  if (const auto text = base::read_small_file(directory + '/' + salvage_path))
    salvage_mark = salvage_path + text->substr(0, text->find('\n'));
  copy_mark = find_configuration(record, walstream::copy_mark_setting);

  if (!session) {
    record.kind = BackupKind::offline;
    require_recoverable(control, directory);
    return;
  }
  record.kind = session->is_standby() ? BackupKind::standby : BackupKind::primary;
  copy_mark = session->setting(walstream::copy_mark_setting);
  security_settings = session->security_settings();
  record.locales = session->locales();
  wal = std::make_unique<WalCapture>(*session, cancellation);
  if (const auto identifier = wal->system_identifier(); identifier != record.system_identifier) {
    base::throw_usage(fmt::format("{} has system identifier {}, but the cluster in {} has {}",
                                  session->description(), identifier, base::quote(directory),
                                  record.system_identifier),
                      "connect to the server that runs on that directory, on its own host");
  }
}

void refuse_salvaged_cluster(const Source& source, const std::string& remedy) {
  base::throw_usage(
      fmt::format("this cluster comes from a salvage, and lacks what {} lists",
                  base::quote(source.record.data_directory + '/' + salvage_path)),
      "its backups could push out sound ones. If it is the real server now, " + remedy);
}

}  // namespace barge::backup

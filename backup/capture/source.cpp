#include "backup/capture/source.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "backup/capture/configuration.h"
#include "backup/capture/own_server.h"
#include "backup/capture/stopped_wal.h"
#include "base/accounts.h"
#include "base/checksum.h"
#include "base/environment.h"
#include "base/refused.h"
#include "base/small_file.h"
#include "base/text.h"
#include "postgres/files/data_directory.h"
#include "postgres/files/settings_file.h"
#include "postgres/versions.h"
#include "walstream/segments/copy_mark.h"

namespace barge::backup {
namespace {

namespace fs = std::filesystem;
using base::ErrorKind;

constexpr const char* reading_hint =
    "barge reads the files itself: run it as their owner on the server's host, or give --via HOST. "
    "With --stream, the server sends them";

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
                        "give it with -D, or GRANT pg_read_all_settings to the role. With "
                        "--stream, the server sends the files");
    }
    if (!exists(own + "/PG_VERSION")) {
      base::throw_usage(
          fmt::format("cannot read {}, the data directory of {}: {}", base::quote(own),
                      session.description(), base::describe_errno(errno)),
          reading_hint);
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

// Returns an empty string if the setting does not exist or the role may not read it.
std::string show_if_possible(postgres::Connection& server, const std::string& name) try {
  return server.show(name);
} catch (const postgres::ServerError& error) {
  if (!base::is_one_of(error.sqlstate(), {postgres::sqlstate::undefined_object,
                                          postgres::sqlstate::insufficient_privilege}))
    throw;
  return {};
}

// SHOW gives a number with the largest unit that fits.
std::uint64_t show_size(postgres::Connection& server, const std::string& name) {
  const auto text = server.show(name);
  const auto digits = text.substr(0, text.find_first_not_of("0123456789"));
  const auto power = std::string_view("kMGT").find(text.substr(digits.size(), 1));
  return postgres::require_parsed(base::parse_integer<std::uint64_t>(digits), text)
         << (digits == text || power == std::string_view::npos ? 0 : 10 * (power + 1));
}

bool is_on_this_host(const std::string& host) {
  return host.starts_with('/') || host.starts_with('@') ||
         base::is_one_of(host, {"localhost", "127.0.0.1", "::1"});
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

Source::Source(const CaptureOptions& options, const base::Cancellation& cancellation)
    : cancellation_(cancellation) {
  record.label = options.label;
  record.host = base::host_name();
  try {
    options.streams ? open_stream(options) : open_files(options);
  } catch (const std::exception& exception) {
    const auto error = base::as_error(exception);
    if (options.streams || error.code() != EACCES) throw;
    throw base::Error(error.kind(), error.what(), reading_hint, error.code());
  }
  if (!wal || !names_several_servers(options.server)) return;
  refuse_if_overtaken({.timeline = wal->current_history().timeline(),
                       .name = description(),
                       .system_identifier = record.system_identifier},
                      options, cancellation);
}

void Source::open_stream(const CaptureOptions& options) {
  session_parameters_ = with_defaults(options.server.parameters(), "");
  stream = std::make_unique<postgres::BaseBackup>(with_backup_parameters(session_parameters_),
                                                  cancellation_);
  const auto timeout = stream->show("wal_sender_timeout");
  const auto parameters =
      replication_parameters_for(*stream, timeout != "0" && timeout.ends_with('s'));
  if (stream->show("client_min_messages") == "error" ||
      (stream->major_version() >= 14 && stream->show("idle_session_timeout") != "0")) {
    stream.reset();
    stream = std::make_unique<postgres::BaseBackup>(parameters, cancellation_);
  }
  for (const auto* keyword : {"host", "hostaddr", "port", "target_session_attrs"})
    session_parameters_[keyword] = parameters.at(keyword);
  wal = std::make_unique<WalCapture>(parameters, cancellation_);
  const auto identity = stream->identify();
  if (wal->system_identifier() != identity.system_identifier)
    base::throw_usage(description() + " leads to more than one cluster",
                      "connect to the server itself");

  record.is_streamed = true;
  record.system_identifier = identity.system_identifier;
  record.major_version = stream->major_version();
  record.catalog_version =
      postgres::require_version(record.major_version, description()).catalog_version;
  record.wal_segment_bytes = stream->segment_size().bytes();
  record.was_in_recovery = stream->is_standby();
  record.kind = record.was_in_recovery ? BackupKind::standby : BackupKind::primary;
  if (!is_on_this_host(parameters.at("host"))) record.host = parameters.at("host");
  record.data_directory = show_if_possible(*stream, "data_directory");
  if (record.data_directory.empty()) {
    // The path tells apart the servers of one host.
    record.data_directory = fmt::format(
        "/unknown/{:016x}",
        base::xxh3(base::as_bytes(parameters.at("host") + ':' + parameters.at("port"))));
  }
  control.timeline = identity.timeline;
  control.page_bytes = static_cast<std::uint32_t>(show_size(*stream, "block_size"));
  control.pages_per_file =
      static_cast<std::uint32_t>(show_size(*stream, "segment_size") / control.page_bytes);
  control.has_page_checksums = stream->show("data_checksums") == "on";
  copy_mark = show_if_possible(*stream, walstream::copy_mark_setting);
  if (const auto sql = try_session()) {
    security_settings = sql->security_settings();
    record.locales = sql->locales();
    caught_up_receiver_ = sql->caught_up_receiver();
  }
}

std::unique_ptr<BackupSession> Source::try_session() const try {
  return std::make_unique<BackupSession>(session_parameters_, cancellation_);
} catch (const base::Error& error) {
  if (error.kind() == ErrorKind::cancelled) throw;
  return nullptr;
}

// A standby whose WAL is gone upstream starts a WAL receiver every few seconds, which ends at once.
// One that cannot follow a promotion keeps its WAL receiver, whose state the role may not see.
bool Source::has_followed_upstream() const {
  if (caught_up_receiver_.empty() || wal->knows_later_timeline()) return false;
  const auto other = session ? nullptr : try_session();
  auto* const sql = session ? session.get() : other.get();
  return sql != nullptr && sql->caught_up_receiver() == caught_up_receiver_;
}

std::string Source::description() const {
  return session  ? session->description()
         : stream ? stream->description()
                  : "the cluster in " + base::quote(record.data_directory);
}

std::string Source::lineage() const {
  return fmt::format("{} {}", name_of(record.kind),
                     number_of(std::max(control.timeline, control.min_recovery_timeline)));
}

void Source::set_salvage_mark(std::string_view text) {
  salvage_mark = salvage_path + std::string(text.substr(0, text.find('\n')));
}

void Source::open_files(const CaptureOptions& options) {
  if (!options.data_directory.empty()) follow_given_directory(options.data_directory, record);
  session = connect(options, record.data_directory, cancellation_);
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
  file_metadata = metadata_for_files_in(directory);
  if (const auto text = base::read_small_file(directory + '/' + salvage_path))
    set_salvage_mark(*text);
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
  record.server_started = session->server_started();
  caught_up_receiver_ = session->caught_up_receiver();
  wal = std::make_unique<WalCapture>(session->replication_parameters(), cancellation_);
  if (const auto identifier = wal->system_identifier(); identifier != record.system_identifier) {
    base::throw_refused(fmt::format("{} has system identifier {}, but the cluster in {} has {}",
                                    session->description(), identifier, base::quote(directory),
                                    record.system_identifier),
                        "connect to the server that runs on that directory, on its own host");
  }
}

void refuse_salvaged_cluster(const Source& source, const std::string& remedy) {
  base::throw_refused(
      fmt::format("this cluster comes from a salvage, and lacks what {} lists",
                  base::quote(source.record.data_directory + '/' + salvage_path)),
      "its backups could push out sound ones. If it is the real server now, " + remedy);
}

void require_adopted_if_salvaged(const Source& source, const CaptureOptions& options,
                                 const repository::Repository& repository) {
  if (!options.adopts && !walstream::is_copy_adopted(repository, source.salvage_mark))
    refuse_salvaged_cluster(source, "run 'barge backup --adopt' on it once");
}

}  // namespace barge::backup

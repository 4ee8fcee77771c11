#include "backup/scratch/scratch_server.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include <ranges>
#include "backup/catalog/cluster_record.h"
#include "backup/catalog/system_catalogs.h"
#include "backup/health/restore_check.h"
#include "backup/restore/restore.h"
#include "base/damage.h"
#include "base/environment.h"
#include "base/path_text.h"
#include "base/program_run.h"
#include "base/refused.h"
#include "base/small_file.h"
#include "base/text.h"
#include "postgres/client/programs.h"
#include "postgres/files/relation_path.h"
#include "repository/journal.h"

namespace barge::backup {
namespace {

using namespace std::chrono_literals;
using postgres::summarize_output;

constexpr const char* scratch_role = "barge_scratch";
constexpr const char* access_rules_file = "barge_hba.conf";

// Forwards warnings and progress. Drops the restore's notes about starting the restored cluster.
class WarningsOnly : public base::Events {
 public:
  explicit WarningsOnly(base::Events& events) : events_(events) {}

  void warn(const std::string& message, const std::string& hint) override {
    events_.warn(message, hint);
  }
  void visit(std::string_view path) override { events_.visit(path); }
  void advance() override {
    events_.progress().entries = progress().entries.load();
    events_.progress().files = progress().files.load();
    events_.progress().bytes = progress().bytes.load();
  }

 private:
  base::Events& events_;
};

bool may_be_of_catalog(const archive::Loss& loss) {
  constexpr std::uint32_t first_user_oid = 16384;
  const auto relation = postgres::relation_file_at(loss.path);
  return relation && relation->number < first_user_oid;
}

int find_major_version(const repository::Repository& repository, const Target& target) {
  repository.require_content_key();
  const auto details = repository::Journal(repository).find(target.backup).details;
  if (ClusterRecord::is_in(details)) return base::from_record<ClusterRecord>(details).major_version;
  base::throw_refused(base::quote(repository.location()) +
                      " holds plain directories, not a cluster");
}

}  // namespace

std::string conninfo_of(const std::string& database) {
  std::string text = "dbname='";
  for (const char letter : database)
    text += letter == '\'' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return text + '\'';
}

ScratchServer::ScratchServer(const repository::Repository& repository,
                             const ScratchOptions& options, const engine::Context& context)
    : repository_(repository),
      options_(options),
      context_(context),
      programs_(options.programs, find_major_version(repository, options.target),
                context.cancellation),
      scratch_(options.directory),
      socket_(scratch_) {
  const auto trial = base::run_to_end(programs_.command("postgres", scratch_.path(), {"--version"}),
                                      "", context.cancellation);
  if (trial.status == 0) return;
  base::throw_usage("the server's user cannot run PostgreSQL in the scratch space: " +
                        summarize_output(trial.errors),
                    "give that user access to the --scratch and --pg-bin directories");
}

ScratchServer::~ScratchServer() {
  if (!server_) return;
  if (mount_) mount_->source().give_up();
  server_->signal(SIGQUIT);
  server_->wait(30s);
  // The command of `open` may have met damage, and have gone on.
  try {
    throw_if_read_failed();
  } catch (const std::exception& error) {
    record_damage(repository_, error);
  }
}

RestoreResult ScratchServer::restore_to(Skeleton* skeleton) {
  if (::mkdir(directory().c_str(), 0700) != 0)
    base::throw_file_error("create", directory().native());
  RestoreOptions restore{.directory = data_directory(),
                         .target = options_.target,
                         .settings = options_.settings,
                         .wal_directory = skeleton != nullptr ? directory() / "wal" : "",
                         .scratch_tablespaces = directory() / "tablespaces",
                         .only_databases = only_databases_};
  // pg_dump locks every table that it dumps. The lock table has room for max_locks_per_transaction
  // locks for each allowed connection. Recovery needs room for all of the source's origins.
  restore.settings.insert(
      restore.settings.begin(),
      {"max_connections=24", "max_wal_senders=0", "max_locks_per_transaction=8192",
       major_version() >= 18 ? "max_active_replication_origins=10000"
                             : "max_replication_slots=10000"});
  WarningsOnly events(context_.events);
  auto result = backup::restore(
      repository_, restore,
      {events, context_.cancellation, context_.jobs, context_.most_bytes_per_second}, skeleton);
  events.advance();
  losses_ = result.losses;
  backup_id_ = result.backup;
  record_ =
      base::from_record<ClusterRecord>(repository::Journal(repository_).find(backup_id_).details);
  real_data_directory_ = base::open_file(data_directory(), O_RDONLY | O_DIRECTORY);
  write_access_rules();
  programs_.chown_to_server_user(directory());
  programs_.chown_to_server_user(socket_.path());
  return result;
}

RestoreResult ScratchServer::restore(const std::set<std::uint32_t>& only_databases) {
  only_databases_ = only_databases;
  return restore_to(nullptr);
}

RestoreResult ScratchServer::mount() {
  auto result = restore_to(&skeleton_);
  mount_ = skeleton_.mount(repository_, backup_id_, record_, context_);
  return result;
}

// The rules are in the data directory, because the source's rules may name files beside them.
void ScratchServer::write_access_rules() const {
  auto rules = fmt::format("local all all trust\nhost all {} all reject\n", scratch_role);
  if (options_.port != 0)
    rules += base::read_small_file(data_directory() / in_copy(record_.hba_file, "pg_hba.conf"))
                 .value_or("");
  const auto path = data_directory() / access_rules_file;
  base::write_at(base::open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0600).get(),
                 base::as_bytes(rules), 0, path.native());
}

std::string ScratchServer::in_copy(const std::string& source_file, const char* usual_name) const {
  if (!base::is_inside(source_file, record_.data_directory)) return usual_name;
  return std::filesystem::path(source_file).lexically_relative(record_.data_directory);
}

// The settings here override the user's settings.
std::vector<std::string> ScratchServer::server_command(
    const std::vector<std::string>& single_user) const {
  std::vector<std::string> settings{
      options_.port != 0 ? "listen_addresses=localhost" : "listen_addresses=",
      fmt::format("port={}", port()),
      "unix_socket_directories=" + socket_.path().native(),
      fmt::format("hba_file={}", access_rules_file),
      "ident_file=" +
          (options_.port != 0 ? in_copy(record_.ident_file, "pg_ident.conf") : "/dev/null"),
      "archive_mode=off",
      "hot_standby=off",
      "fsync=off",
      "autovacuum=off",
      "logging_collector=off",
      "lc_messages=C",
      "restart_after_crash=off",
      "allow_in_place_tablespaces=on"};
  if (!only_databases_.empty()) settings.emplace_back("ignore_invalid_pages=on");
  // A salvage wants the rows of the intact pages. The catalogs can be read without their indexes.
  if (!losses_.empty()) settings.emplace_back("zero_damaged_pages=on");
  if (std::ranges::any_of(losses_, may_be_of_catalog))
    settings.emplace_back("ignore_system_indexes=on");
  if (major_version() >= 17) settings.emplace_back("event_triggers=off");
  std::vector<std::string> all{"-D", "."};
  for (auto& setting : settings) all.insert(all.end(), {"-c", std::move(setting)});
  // --single must be the first argument, and the database name must be the last.
  if (!single_user.empty()) all.insert(all.begin(), "--single");
  all.insert(all.end(), single_user.begin(), single_user.end());
  return programs_.command("postgres", data_directory(), all);
}

std::string ScratchServer::log() const {
  return std::string(base::as_text(
      base::read_start_of_file(scratch_.path() / "log", 64 * base::mebibyte).bytes()));
}

void ScratchServer::throw_if_read_failed() const {
  if (const auto failure = mount_ ? mount_->source().first_failure() : nullptr)
    repository::reading_backup(backup_id_, [&] { std::rethrow_exception(failure); });
}

void ScratchServer::fail(const std::string& problem) const {
  context_.cancellation.check();
  throw_if_read_failed();
  const auto gist = summarize_output(log());
  if (gist.find("contains errors") != gist.npos) base::throw_refused("--set: " + gist);
  const bool may_lack_setting =
      gist.find("resource manager") != gist.npos || gist.find("increase") != gist.npos;
  base::throw_failure(
      fmt::format("the scratch server {}: {}", problem, gist),
      gist.find("TCP/IP sockets") != gist.npos ? "choose another --port"
      : may_lack_setting
          ? "it runs without the source cluster's settings; use --set NAME=VALUE to add one"
          : "");
}

void ScratchServer::check_running(std::chrono::milliseconds timeout) {
  if (server_->wait(timeout)) fail("has stopped");
}

// Recovery runs with ignore_invalid_pages when some databases are not restored. This checks the log
// for invalid pages in the restored databases and in the shared catalogs. A salvage has already
// named its lost pages.
void ScratchServer::check_pages() const {
  if (!losses_.empty()) return;
  std::ifstream stream(scratch_.path() / "log");
  for (std::string line; std::getline(stream, line);) {
    const auto is_about = [&](std::uint32_t oid) {
      return line.find(fmt::format("/{}/", oid)) != line.npos;
    };
    if (line.find("WARNING:  page ") != line.npos &&
        (std::ranges::any_of(only_databases_, is_about) || line.find(" global/") != line.npos))
      base::throw_damaged(fmt::format("the WAL needs a page that the backup lacks: {}", line));
  }
  if (!stream.eof()) base::throw_file_error("read", (scratch_.path() / "log").native());
}

// Prepared transactions had not committed at the recovery target, and nothing else would release
// their locks.
void ScratchServer::roll_back_prepared() const {
  for (const auto& oid :
       query(maintenance_database_,
             "SELECT DISTINCT oid FROM pg_prepared_xacts JOIN pg_database ON datname = database")) {
    if (!only_databases_.empty() &&
        !only_databases_.contains(base::parse_integer<std::uint32_t>(oid).value_or(0)))
      continue;
    query(
        query(maintenance_database_, "SELECT datname FROM pg_database WHERE oid = " + oid).at(0),
        R"(SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts WHERE database = current_database() \gexec)");
    context_.events.note("rolled back prepared transactions in the restored cluster");
  }
}

// Hot standby is off, so the server reports "ready" only after promotion.
void ScratchServer::launch() {
  const auto log =
      base::open_file(scratch_.path() / "log", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
  server_.emplace(server_command({}), base::open_file("/dev/null", O_RDONLY).get(), log.get(),
                  log.get());
  const auto lock_file = base::path_of_descriptor(real_data_directory_.get()) + "/postmaster.pid";
  while (base::read_small_file(lock_file).value_or("").find("\nready") == std::string::npos) {
    if (server_->wait(4ms)) fail("has not reached the target");
    context_.cancellation.check();
  }
}

void ScratchServer::stop() {
  server_->signal(SIGINT);
  while (!server_->wait(20ms)) context_.cancellation.check();
  if (server_->wait(0ms) != 0) fail("has not shut down cleanly");
}

// The WAL since the backup may have changed any role, so each candidate is tried.
bool ScratchServer::try_to_log_in() {
  constexpr std::size_t most_attempts = 4;
  std::vector<std::string> names;
  base::damage_in(
      [&] { names = SystemCatalogs(repository_, backup_id_, record_).list_superusers(); });
  for (const auto& name : names | std::views::take(most_attempts)) {
    role_ = name;
    try {
      if (query(maintenance_database_, "SHOW is_superuser") == std::vector<std::string>{"on"})
        return true;
    } catch (const base::Error&) {
      context_.cancellation.check();
    }
  }
  return false;
}

// Single-user mode needs no login.
void ScratchServer::make_login() {
  role_ = scratch_role;
  maintenance_database_ = "template0";
  stop();
  const auto setup = base::run_to_end(
      server_command({"-c", "exit_on_error=on", maintenance_database_}),
      fmt::format("CREATE ROLE {} SUPERUSER LOGIN\n"
                  "UPDATE pg_database SET datallowconn = true WHERE datname = '{}'\n",
                  role_, maintenance_database_),
      context_.cancellation);
  if (setup.status != 0) {
    throw_if_read_failed();
    base::throw_failure("cannot log in to the scratch server: " + summarize_output(setup.errors));
  }
  launch();
}

void ScratchServer::start() {
  launch();
  check_pages();
  if (!try_to_log_in()) make_login();
  roll_back_prepared();
}

std::vector<std::pair<std::string, std::string>> ScratchServer::variables() const {
  std::vector<std::pair<std::string, std::string>> all{
      {"PGHOST", socket_.path()}, {"PGPORT", std::to_string(port())}, {"PGUSER", role_}};
  // The default would be the database that has the role's name.
  if (role_ != "postgres" && base::environment_variable("PGDATABASE").empty())
    all.emplace_back("PGDATABASE", "postgres");
  return all;
}

std::string ScratchServer::run(const std::string& program,
                               const std::vector<std::string>& arguments,
                               std::string_view input) const {
  std::vector<std::string> all{"--host",     socket_.path(), "--port", std::to_string(port()),
                               "--username", role_};
  all.insert(all.end(), arguments.begin(), arguments.end());
  auto result = base::run_to_end(programs_.command(program, data_directory(), all), input,
                                 context_.cancellation);
  if (result.status == 0) return std::move(result.output);
  throw_if_read_failed();
  base::throw_failure(fmt::format("{} has failed: {}", program,
                                  summarize_output(result.errors + '\n' + result.output)));
}

std::vector<std::string> ScratchServer::query(const std::string& database,
                                              const std::string& script,
                                              const std::vector<std::string>& variables) const {
  std::vector<std::string> arguments{
      "-XAtq",    "--record-separator-zero", "--pset=null=null", "--set=ON_ERROR_STOP=1",
      "--dbname", conninfo_of(database)};
  for (const auto& variable : variables) arguments.push_back("--set=" + variable);
  // Users type UTF-8. A SQL_ASCII database takes those bytes without conversion.
  const auto output =
      run("psql", arguments,
          "SELECT set_config('client_encoding', CASE getdatabaseencoding() WHEN 'SQL_ASCII' "
          "THEN 'SQL_ASCII' ELSE 'UTF8' END, false) \\gset\n" +
              script);
  const auto rows = base::split(output, '\0');
  return {rows.begin(), rows.end()};
}

std::uint32_t ScratchServer::find_database(const std::string& name) const {
  const auto rows =
      query(maintenance_database_, "SELECT oid FROM pg_database WHERE datname::text = :'name'",
            {"name=" + name});
  if (!rows.empty()) return base::parse_integer<std::uint32_t>(rows.front()).value_or(0);
  const auto names =
      query(maintenance_database_,
            "SELECT datname FROM pg_database WHERE NOT datistemplate ORDER BY 1 LIMIT 20");
  base::throw_refused("there is no database " + base::quote(name) + " at that target",
                      fmt::format("the databases are {}", fmt::join(names, ", ")));
}

}  // namespace barge::backup

#pragma once

#include "archive/tree/transfer.h"
#include "backup/restore/restore_options.h"
#include "backup/restore/skeleton.h"
#include "backup/scratch/scratch_directory.h"
#include "backup/scratch/server_programs.h"
#include "backup/scratch/socket_directory.h"
#include "base/child_process.h"
#include "repository/repository.h"

namespace barge::backup {

struct ScratchOptions {
  Target target;
  // An empty value selects the default of ScratchDirectory or ServerPrograms.
  std::string directory;
  std::string programs;
  // Each setting has the form NAME=VALUE.
  std::vector<std::string> settings;
  // Unless this is zero, the server also listens on this port of the loopback addresses.
  std::uint16_t port = 0;
};

// A restored cluster with a server that only this run can connect to. The server has none of the
// source cluster's settings, so it archives no WAL and starts none of the source's background
// workers. The destructor stops the server and removes the cluster.
class ScratchServer {
 public:
  // The constructor does not restore anything. The arguments must outlive this object.
  ScratchServer(const repository::Repository& repository, const ScratchOptions& options,
                const engine::Context& context);
  ScratchServer(const ScratchServer&) = delete;
  ~ScratchServer();

  // Returns why `mount` cannot work here, if that is so.
  std::optional<std::string> find_mount_problem() const { return scratch_.find_fuse_problem(); }
  // Call one of these two. `mount` fetches only what the server reads, and holds the backup.
  RestoreResult mount();
  // If `only_databases` is not empty, the files of all other databases are left out.
  RestoreResult restore(const std::set<std::uint32_t>& only_databases = {});
  // Returns once the server has reached the recovery target and accepts connections.
  void start();
  // Waits for `timeout`, and throws if the server has stopped.
  void check_running(std::chrono::milliseconds timeout);
  // The environment variables with which a client of libpq connects as a superuser.
  std::vector<std::pair<std::string, std::string>> variables() const;

  int major_version() const { return programs_.major_version(); }
  // The user that the server runs as can write to this directory.
  std::filesystem::path directory() const { return scratch_.path() / "copy"; }
  // Runs a client program as a superuser, and returns its output. If the program fails, throws with
  // the program's error message. `arguments` must name the database.
  std::string run(const std::string& program, const std::vector<std::string>& arguments,
                  std::string_view input = {}) const;
  // Runs a psql script, and returns its rows with the values joined by `|`. `variables` are psql
  // variables of the form NAME=VALUE.
  std::vector<std::string> query(const std::string& database, const std::string& script,
                                 const std::vector<std::string>& variables = {}) const;

  // Returns the database's OID. Throws `usage` if no database has that name.
  std::uint32_t find_database(const std::string& name) const;

  // After `start`, this database accepts connections. It is one of the two templates.
  const std::string& maintenance_database() const { return maintenance_database_; }

 private:
  std::filesystem::path data_directory() const { return directory() / "data"; }
  // If `single_user` has any arguments, the command starts the server in single-user mode.
  std::vector<std::string> server_command(const std::vector<std::string>& single_user) const;
  RestoreResult restore_to(Skeleton* skeleton);
  void write_access_rules() const;
  // Returns the path in the data directory of a configuration file of the source.
  std::string in_copy(const std::string& source_file, const char* usual_name) const;
  // Prefers the cause that the mount knows to the I/O error that the server has seen.
  void throw_if_read_failed() const;
  bool try_to_log_in();
  void make_login();
  int port() const { return options_.port != 0 ? options_.port : 5432; }
  void launch();
  void stop();
  std::string log() const;
  void check_pages() const;
  void roll_back_prepared() const;
  [[noreturn]] void fail(const std::string& problem) const;

  const repository::Repository& repository_;
  const ScratchOptions& options_;
  const engine::Context& context_;
  ServerPrograms programs_;
  ScratchDirectory scratch_;
  SocketDirectory socket_;
  std::string backup_id_;
  ClusterRecord record_;
  Skeleton skeleton_;
  // This gets past the mount, which this process must not use.
  base::Descriptor real_data_directory_;
  std::unique_ptr<mount::ClusterMount> mount_;
  std::string role_;
  std::string maintenance_database_ = "template1";
  std::set<std::uint32_t> only_databases_;
  // What a salvage has lost.
  std::vector<archive::Loss> losses_;
  std::optional<base::ChildProcess> server_;
};

// Returns a connection string that names this database, whatever characters the name contains.
std::string conninfo_of(const std::string& database);

}  // namespace barge::backup

#include "backup/scratch/dump.h"

#include <fmt/format.h>

#include "backup/restore/plan.h"
#include "backup/scratch/lost_rows.h"
#include "base/damage.h"
#include "base/file_stream.h"
#include "postgres/files/database_catalog.h"
#include "repository/snapshot/snapshot_view.h"

namespace barge::backup {
namespace {

using Oids = std::set<std::uint32_t>;

// Returns the OIDs of the databases to restore, as the backup's pg_database has them, or no OIDs if
// they cannot be found there. This is a guess, because the name may have another OID at the
// recovery target.
Oids guess_databases(const repository::Repository& repository, const DumpOptions& options,
                     const engine::Context& context) {
  const repository::Journal journal(repository);
  auto target = options.scratch.target;
  const auto catalog = open_catalog_for(repository, journal, target, context.cancellation);
  const repository::SnapshotView backup(repository,
                                        choose_backup(catalog, journal, target, context));
  const auto pages =
      backup.read_file(section::data, archive::RelativePath::parse(postgres::database_catalog_path),
                       1024 * base::mebibyte);
  if (!pages) return {};
  auto wanted = postgres::find_database_oids(pages->bytes(), options.database);
  auto maintenance =
      postgres::find_database_oids(pages->bytes(), ScratchServer::maintenance_database);
  if (wanted.empty() || maintenance.empty()) return {};
  wanted.merge(maintenance);
  return wanted;
}

// pg_dump matches a pattern literally if the pattern is in double quotes.
std::vector<std::string> schema_arguments(const ScratchServer& server, const DumpOptions& options) {
  auto patterns = server.query(
      options.database,
      R"(SELECT '--schema="' || replace(nspname, '"', '""') || '"' FROM pg_namespace WHERE nspname::text = :'schema')",
      {"schema=" + options.schema});
  if (!patterns.empty()) return patterns;
  base::throw_usage(
      "there is no schema " + base::quote(options.schema) + " at that target",
      "if it was dropped, give the --xid of the transaction that dropped it, with --exclusive");
}

// Returns the OIDs of the table and of its partitions and child tables, which hold its rows.
std::vector<std::string> find_tables(const ScratchServer& server, const DumpOptions& options) {
  const auto found = server.query(options.database, R"(
      SELECT c.oid::regclass FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND :'schema' IN ('', nspname::text)
      AND :'table' IN (relname::text, nspname || '.' || relname, format('%I.%I', nspname, relname)) ORDER BY 1 LIMIT 5)",
                                  {"schema=" + options.schema, "table=" + options.table});
  if (found.empty()) {
    base::throw_usage(
        "there is no table " + base::quote(options.table) + " at that target",
        "if it was dropped, give the --xid of the transaction that dropped it, with --exclusive");
  }
  if (found.size() > 1) {
    base::throw_usage(fmt::format("several tables are named {}: {}", base::quote(options.table),
                                  fmt::join(found, ", ")),
                      "add --schema");
  }
  return server.query(options.database, R"(
      WITH RECURSIVE family (member) AS (
        SELECT :'table'::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member)
      SELECT member FROM family)",
                      {"table=" + found.front()});
}

// Returns the arguments that make pg_dump dump only the requested schema or table.
std::vector<std::string> selection_arguments(const ScratchServer& server,
                                             const DumpOptions& options, base::Events& events) {
  const auto tables =
      options.table.empty() ? std::vector<std::string>() : find_tables(server, options);
  const std::vector variables{fmt::format("tables={{{}}}", fmt::join(tables, ",")),
                              "schema=" + options.schema};
  const std::string chosen = R"( FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE
      CASE :'tables' WHEN '{}' THEN :'schema' IN ('', nspname::text) ELSE c.oid = ANY (:'tables'::oid[]) END)";
  const auto unlogged = server.query(
      options.database,
      "SELECT c.oid::regclass" + chosen + " AND relpersistence = 'u' AND relkind = 'r' LIMIT 5",
      variables);
  if (!unlogged.empty()) {
    events.warn(fmt::format("unlogged tables are empty after a recovery, and so in this dump: {}",
                            fmt::join(unlogged, ", ")),
                "");
  }
  auto arguments =
      !tables.empty()
          ? server.query(
                options.database,
                R"(SELECT '--table="' || replace(nspname, '"', '""') || '"."' || replace(relname, '"', '""') || '"')" +
                    chosen,
                variables)
      : !options.schema.empty() ? schema_arguments(server, options)
                                : std::vector<std::string>();
  // The patterns are in the client encoding, so pg_dump must use the same encoding.
  if (!arguments.empty())
    arguments.push_back("--encoding=" +
                        server.query(options.database, "SHOW client_encoding").at(0));
  return arguments;
}

// `result` is set as soon as the files are restored.
void restore_and_dump(const repository::Repository& repository, const DumpOptions& options,
                      base::Output& output, const engine::Context& context, RestoreResult& result) {
  std::optional<ScratchServer> server(std::in_place, repository, options.scratch, context);
  Oids guessed;
  const auto guess = [&] { guessed = guess_databases(repository, options, context); };
  options.scratch.target.is_salvage ? (void)base::damage_in(guess) : guess();
  result = server->restore(guessed);
  server->start();
  if (const auto oid = server->find_database(options.database);
      !guessed.empty() && !guessed.contains(oid)) {
    context.events.note(
        "another database had that name in the backup, so all databases are restored");
    result = server.emplace(repository, options.scratch, context).restore();
    server->start();
  }

  remove_lost_rows(*server, options.database, result.losses, context.events);
  auto arguments = selection_arguments(*server, options, context.events);
  // pg_dump records the offset of each table's data only when it writes to a file.
  arguments.insert(arguments.end(), {"--format=custom", "--no-sync", "--file=../dump", "--dbname",
                                     conninfo_of(options.database)});
  server->run("pg_dump", arguments);
  base::FileInput written(server->directory() / "dump", context.cancellation);
  base::copy_stream(written, output);
}

}  // namespace

RestoreResult dump(const repository::Repository& repository, const DumpOptions& options,
                   base::Output& output, const engine::Context& context) {
  RestoreResult result;
  try {
    restore_and_dump(repository, options, output, context, result);
  } catch (const base::Error& error) {
    if (result.losses.empty() || error.kind() != base::ErrorKind::failed) throw;
    throw base::Error(
        base::ErrorKind::damaged, error.what(),
        "too much is lost for that dump; try other tables, or 'barge restore --salvage'");
  }
  return result;
}

}  // namespace barge::backup

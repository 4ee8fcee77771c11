#include "backup/scratch/dump_selection.h"

#include <fmt/format.h>

#include "base/error.h"

namespace barge::backup {
namespace {

using Rows = std::vector<std::string>;

// Both variables are arrays of OIDs.
constexpr const char* relations_in_schemas =
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    " WHERE (:'schemas' = '{}' OR n.oid = ANY (:'schemas'::oid[]))";
constexpr const char* chosen_relations =
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE CASE :'tables' WHEN '{}'"
    " THEN :'schemas' = '{}' OR n.oid = ANY (:'schemas'::oid[]) ELSE c.oid = ANY "
    "(:'tables'::oid[]) END";

std::string as_variable(const char* name, const Rows& oids) {
  return fmt::format("{}={{{}}}", name, fmt::join(oids, ","));
}

[[noreturn]] void throw_missing(const char* kind, const std::string& name) {
  base::throw_usage(
      fmt::format("there is no {} {} at that target", kind, base::quote(name)),
      "if it was dropped, give the --xid of the transaction that dropped it, with --exclusive");
}

Rows find_schemas(const ScratchServer& server, const DumpOptions& options) {
  Rows oids;
  for (const auto& name : options.schemas) {
    const auto found =
        server.query(options.database, "SELECT oid FROM pg_namespace WHERE nspname::text = :'name'",
                     {"name=" + name});
    if (found.empty()) throw_missing("schema", name);
    oids.push_back(found.front());
  }
  return oids;
}

// Returns the OIDs of the tables and of their partitions and child tables, which hold their rows.
Rows find_tables(const ScratchServer& server, const DumpOptions& options, const Rows& schemas) {
  const auto named = std::string(relations_in_schemas) + R"(
      AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
      AND :'name' IN (relname::text, nspname || '.' || relname, format('%I.%I', nspname, relname)))";
  Rows oids;
  for (const auto& name : options.tables) {
    const Rows variables{as_variable("schemas", schemas), "name=" + name};
    const auto found = server.query(options.database, "SELECT c.oid" + named, variables);
    if (found.empty()) throw_missing("table", name);
    if (found.size() > std::max<std::size_t>(schemas.size(), 1)) {
      const auto names = server.query(
          options.database, "SELECT c.oid::regclass" + named + " ORDER BY 1 LIMIT 5", variables);
      base::throw_usage(
          fmt::format("several tables are named {}: {}", base::quote(name), fmt::join(names, ", ")),
          "add --schema");
    }
    oids.insert(oids.end(), found.begin(), found.end());
  }
  if (oids.empty()) return oids;
  return server.query(options.database, R"(
      WITH RECURSIVE family (member) AS (
        SELECT unnest(:'tables'::oid[]) UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member)
      SELECT member FROM family)",
                      {as_variable("tables", oids)});
}

}  // namespace

// pg_dump matches a pattern literally if the pattern is in double quotes.
Rows selection_arguments(const ScratchServer& server, const DumpOptions& options,
                         base::Events& events) {
  const auto schemas = find_schemas(server, options);
  const auto tables = find_tables(server, options, schemas);
  const auto ask = [&](const std::string& script) {
    return server.query(options.database, script,
                        {as_variable("schemas", schemas), as_variable("tables", tables)});
  };
  const std::string chosen = chosen_relations;
  const auto unlogged = ask("SELECT c.oid::regclass" + chosen +
                            " AND relpersistence = 'u' AND relkind = 'r' LIMIT 5");
  if (!unlogged.empty()) {
    events.warn(fmt::format("unlogged tables are empty after a recovery, and so in this dump: {}",
                            fmt::join(unlogged, ", ")),
                "");
  }
  if (schemas.empty() && tables.empty()) return {};
  auto arguments = ask(
      tables.empty()
          ? R"(SELECT '--schema="' || replace(nspname, '"', '""') || '"' FROM pg_namespace WHERE oid = ANY (:'schemas'::oid[]))"
          : R"(SELECT '--table="' || replace(nspname, '"', '""') || '"."' || replace(relname, '"', '""') || '"')" +
                chosen);
  if (const auto needed = tables.empty() ? Rows()
                                         : ask("SELECT DISTINCT quote_ident(nspname)" + chosen +
                                               " AND nspname <> 'public'");
      !needed.empty()) {
    events.note(fmt::format(
        "a dump of tables has no CREATE SCHEMA, so pg_restore needs a database that has {}",
        fmt::join(needed, ", ")));
  }
  // The patterns are in the client encoding, so pg_dump must use the same encoding.
  arguments.push_back("--encoding=" + ask("SHOW client_encoding").at(0));
  return arguments;
}

}  // namespace barge::backup

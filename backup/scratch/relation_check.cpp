#include "backup/scratch/relation_check.h"

#include <fmt/format.h>

#include <map>

namespace barge::backup {
namespace {

constexpr const char* checkable_indexes = R"(
  FROM pg_index JOIN pg_class c ON c.oid = indexrelid
  WHERE indisvalid AND relkind = 'i' AND relpersistence <> 't'
  AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree'))";

constexpr const char* with_users_function = R"(
  AND indexrelid IN (SELECT objid FROM pg_depend
    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_proc'::regclass))";

// To compare an index with its table, amcheck calls the index's functions. Those may rely on a
// search path that only the application sets. Such an index is checked by itself.
void check_indexes(const ScratchServer& server, const std::string& database,
                   const std::string& condition) {
  server.query(database, fmt::format(R"(
    CREATE EXTENSION IF NOT EXISTS amcheck;
    DO $$ DECLARE
      item oid;
      statement text := (SELECT format('SELECT %s.bt_index_check($1, $2)', extnamespace::regnamespace)
                    FROM pg_extension WHERE extname = 'amcheck');
    BEGIN
      FOR item IN SELECT indexrelid {} {} LOOP
        BEGIN
          EXECUTE statement USING item::regclass, true;
        EXCEPTION WHEN undefined_function OR undefined_table OR undefined_object THEN
          EXECUTE statement USING item::regclass, false;
        END;
      END LOOP;
    END $$)",
                                     checkable_indexes, condition));
}

}  // namespace

// PostgreSQL 13 has no pg_amcheck, and its amcheck extension can check only indexes.
void check_relations(const ScratchServer& server, unsigned jobs) {
  const auto databases = server.query(server.maintenance_database(),
                                      "SELECT datname FROM pg_database WHERE datallowconn AND "
                                      "datconnlimit <> -2 AND datname <> 'template0'");
  if (server.major_version() < 14) {
    for (const auto& database : databases) check_indexes(server, database, "");
    return;
  }
  std::map<std::string, std::vector<std::string>> checked;
  const auto set_valid = [&](bool is_valid) {
    for (const auto& [database, oids] : checked) {
      server.query(database,
                   fmt::format("UPDATE pg_index SET indisvalid = {} WHERE indexrelid IN ({})",
                               is_valid, fmt::join(oids, ",")));
    }
  };
  for (const auto& database : databases) {
    auto oids = server.query(
        database, fmt::format("SELECT indexrelid {} {}", checkable_indexes, with_users_function));
    if (oids.empty()) continue;
    check_indexes(server, database, with_users_function);
    checked[database] = std::move(oids);
  }
  // pg_amcheck skips the indexes that are not valid.
  set_valid(false);
  server.run("pg_amcheck",
             {"--all", "--install-missing", "--heapallindexed",
              fmt::format("--jobs={}", std::min(jobs, 16U)),
              "--maintenance-db=" + server.maintenance_database(), "--exclude-database=template0"});
  set_valid(true);
}

}  // namespace barge::backup

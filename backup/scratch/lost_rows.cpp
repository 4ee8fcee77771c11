#include "backup/scratch/lost_rows.h"

#include <fmt/format.h>

#include "postgres/files/relation_path.h"

namespace barge::backup {
namespace {

constexpr const char* lost_rows_script = R"(
SET session_replication_role = replica;
SET default_transaction_read_only = off;
SET statement_timeout = 0;
CREATE TEMPORARY TABLE damaged AS
  SELECT oid, relkind, relnamespace FROM pg_class WHERE pg_relation_filepath(oid) = ANY (:'paths'::text[]);
SELECT format('REINDEX INDEX %s', oid::regclass) FROM damaged
  WHERE relkind = 'i' AND relnamespace = 'pg_toast'::regnamespace \gexec
CREATE FUNCTION pg_temp.delete_unreadable(owner regclass) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE place tid; count bigint := 0;
BEGIN
  FOR place IN EXECUTE format('SELECT ctid FROM ONLY %s', owner) LOOP
    BEGIN
      EXECUTE format('SELECT length((whole.*)::text) FROM ONLY %s whole WHERE ctid = $1', owner) USING place;
    EXCEPTION WHEN data_corrupted OR internal_error THEN
      EXECUTE format('DELETE FROM ONLY %s WHERE ctid = $1', owner) USING place;
      count := count + 1;
    END;
  END LOOP;
  RETURN count;
END $$;
SELECT format('the table %s lacks the rows of its lost blocks', oid::regclass) FROM damaged WHERE relkind = 'r';
SELECT format('the table %s lacks %s rows whose long values are lost', c.oid::regclass, pg_temp.delete_unreadable(c.oid))
  FROM pg_class c WHERE c.relkind = 'r' AND c.reltoastrelid = ANY (ARRAY(SELECT oid FROM damaged));
)";

}  // namespace

void remove_lost_rows(const ScratchServer& server, const std::string& database,
                      const std::vector<archive::Loss>& losses, base::Events& events) {
  std::set<std::string> paths;
  for (const auto& loss : losses) {
    // The paths go into a script, and only a tablespace's directory could have an odd name.
    if (!loss.is_of_entries() && postgres::relation_file_at(loss.path) &&
        loss.path.find_first_not_of("0123456789/._PGabcdefghijklmnopqrstuvwxyz") ==
            std::string::npos)
      paths.insert(std::filesystem::path(loss.path).replace_extension());
  }
  if (paths.empty()) return;
  const auto script =
      fmt::format("\\set paths '{{{}}}'\n{}", fmt::join(paths, ","), lost_rows_script);
  for (const auto& line : server.query(database, script)) events.warn(line, "");
}

}  // namespace barge::backup

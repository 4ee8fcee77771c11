#include "backup/scratch/dump.h"

#include <fmt/format.h>

#include "backup/restore/plan.h"
#include "backup/scratch/dump_selection.h"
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
  auto maintenance = postgres::find_database_oids(pages->bytes(), "template0");
  if (wanted.empty() || maintenance.empty()) return {};
  wanted.merge(maintenance);
  wanted.merge(postgres::find_database_oids(pages->bytes(), "template1"));
  return wanted;
}

// `result` is set as soon as the files are restored.
void restore_and_dump(const repository::Repository& repository, const DumpOptions& options,
                      base::Output& output, const engine::Context& context, RestoreResult& result) {
  std::optional<ScratchServer> server(std::in_place, repository, options.scratch, context);
  Oids guessed;
  // A salvage must read everything to know what is lost.
  const bool is_salvage = options.scratch.target.is_salvage;
  const auto problem = is_salvage ? std::nullopt : server->find_mount_problem();
  if (problem) options.on_restore_first(*problem);
  if (problem || is_salvage) {
    const auto guess = [&] { guessed = guess_databases(repository, options, context); };
    is_salvage ? (void)base::damage_in(guess) : guess();
    result = server->restore(guessed);
  } else {
    result = server->mount();
  }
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

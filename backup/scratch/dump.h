#pragma once

#include "backup/scratch/scratch_server.h"
#include "base/stream.h"

namespace barge::backup {

struct DumpOptions {
  ScratchOptions scratch;
  // These are exact names, not patterns. A table may be schema-qualified. If there are both schemas
  // and tables, the tables are looked for in those schemas.
  std::string database;
  std::vector<std::string> schemas;
  std::vector<std::string> tables;
  // Is called with the reason if the database must be restored first.
  std::function<void(const std::string&)> on_restore_first = [](const std::string&) {};
};

// Writes a dump in pg_dump's custom format. The caller commits the output. Throws `usage` if the
// database, schema or table does not exist at the recovery target.
RestoreResult dump(const repository::Repository& repository, const DumpOptions& options,
                   base::Output& output, const engine::Context& context);

}  // namespace barge::backup

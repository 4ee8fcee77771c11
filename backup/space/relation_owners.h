#pragma once

#include <map>
#include <string>

#include "backup/catalog/system_catalogs.h"

namespace barge::backup {

// The name of each database in a backup, by OID.
std::map<std::uint32_t, std::string> read_database_names(const SystemCatalogs& catalogs);

// Says which schema each relation file of one database belongs to. It is read from the backup's
// files without the WAL, so it may lack a relation that was created during the backup.
class RelationOwners {
 public:
  struct Owner {
    std::uint32_t schema = 0;
    // A TOAST table and its index count as a part of their table, as in pg_table_size.
    bool is_index = false;
  };

  // `directory` is any of the database's directories. Throws `damaged`.
  RelationOwners(const SystemCatalogs& catalogs, const postgres::RelationLocator& directory,
                 int major_version);

  std::uint32_t database() const { return database_; }
  // Returns null for a file that no row of pg_class names.
  const Owner* find(const postgres::RelationLocator& file) const;
  // The schema's name, or else its OID.
  std::string name_of(std::uint32_t schema) const;

 private:
  std::uint32_t database_;
  std::map<postgres::RelationLocator, Owner> owners_;
  std::map<std::uint32_t, std::string> schema_names_;
};

}  // namespace barge::backup

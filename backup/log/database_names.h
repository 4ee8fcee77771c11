#pragma once

#include <functional>
#include <map>
#include <set>

#include "backup/catalog/system_catalogs.h"
#include "postgres/files/catalog_rows.h"
#include "postgres/wal/heap_record.h"

namespace barge::backup {

// A change to one row of a catalog. An insertion has no old row, and a deletion has no new row.
struct CatalogChange {
  std::uint32_t catalog = 0;
  std::optional<std::string> old_row;
  std::optional<std::string> new_row;
};

// The names of one database's tables and schemas, as a backup has them and the WAL changes them.
// The database zero has the names of the databases. What has been dropped keeps its last name.
class DatabaseNames {
 public:
  explicit DatabaseNames(int major_version);

  void load(const SystemCatalogs& catalogs, const SystemCatalogs::Place& place);
  // A new database has the file numbers of its template, which the WAL does not always name.
  void expect_files_of(const DatabaseNames& other) {
    catalog_files_.insert(other.catalog_files_.begin(), other.catalog_files_.end());
  }
  void use_relation_map(const std::map<std::uint32_t, std::uint32_t>& file_numbers);
  // Takes the images of catalog pages. If they are `new_pages`, their rows get names too.
  void take_images(const postgres::RecordParts& parts, bool new_pages);
  // Applies the record at once. Returns the change if it is to a row that barge follows.
  std::optional<CatalogChange> take(const postgres::HeapRecord& record);
  // Call one of these two when the change's transaction ends.
  void undo(const CatalogChange& change);
  void confirm(const CatalogChange& change);

  // These two return null for a file or an OID that is not of a known table.
  const postgres::ClassRow* table_in_file(std::uint32_t file_number) const;
  const postgres::ClassRow* table(std::uint32_t oid) const;
  // The name of a schema or a database, or else its OID.
  std::string name_of(std::uint32_t oid) const;
  // The name is qualified with the table's schema.
  std::string name_of(const postgres::ClassRow& table) const;
  // Whether `name` names the table, or a table of which it is a partition or a child.
  bool is_named(const postgres::ClassRow& table, const std::string& name, int depth = 0) const;

 private:
  void take_page(std::uint32_t file_number, std::uint32_t block, base::Bytes page,
                 const std::function<bool(std::uint32_t)>& has_aborted);
  bool is_followed(std::uint32_t catalog, base::Bytes row) const;
  void learn(std::uint32_t catalog, base::Bytes row, bool overrides = true);

  int major_version_;
  // The catalog that each followed file holds.
  std::map<std::uint32_t, std::uint32_t> catalog_files_;
  // The WAL names a deleted row only by its address.
  std::map<postgres::RowAddress, std::string> rows_;
  std::map<std::uint32_t, postgres::ClassRow> tables_;
  std::map<std::uint32_t, std::uint32_t> tables_by_file_;
  std::map<std::uint32_t, std::string> names_;
  std::map<std::uint32_t, std::set<std::uint32_t>> parents_;
};

// VACUUM FULL and ALTER TABLE fill a new table, which takes the place of the old one. Returns the
// OID of the old table if `table` is such a new table.
std::optional<std::uint32_t> find_rewritten(const postgres::ClassRow& table);

}  // namespace barge::backup

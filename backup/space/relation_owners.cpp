#include "backup/space/relation_owners.h"

#include "base/text.h"
#include "postgres/files/catalog_rows.h"

namespace barge::backup {
namespace {

// Calls `visit(data, is_current)` for each version of a row whose transaction has not aborted. The
// pages of an online backup are from different moments, so a row's only version may be a former
// one.
void for_each_row(const SystemCatalogs& catalogs, const SystemCatalogs::Place& place,
                  std::uint32_t file_number, const auto& visit) {
  std::map<std::uint32_t, bool> outcomes;
  const auto has_aborted = [&](std::uint32_t xid) {
    const auto [outcome, is_new] = outcomes.try_emplace(xid);
    if (is_new) outcome->second = catalogs.has_aborted(xid);
    return outcome->second;
  };
  catalogs.read(place, file_number, [&](std::uint32_t, base::Bytes page) {
    for (const auto& tuple : postgres::tuples_of(page)) {
      if (tuple.is_known_aborted || (!tuple.is_known_committed && has_aborted(tuple.inserter)))
        continue;
      visit(tuple.data, tuple.remover == 0 || has_aborted(tuple.remover));
    }
  });
}

void learn_from_row(auto& map, const auto& key, const auto& value, bool is_current) {
  if (is_current || !map.contains(key)) map[key] = value;
}

std::map<std::uint32_t, std::string> read_names(const SystemCatalogs& catalogs,
                                                const SystemCatalogs::Place& place,
                                                std::uint32_t file_number) {
  std::map<std::uint32_t, std::string> names;
  for_each_row(catalogs, place, file_number, [&](base::Bytes data, bool is_current) {
    if (const auto row = postgres::NamedRow::parse(data))
      learn_from_row(names, row->oid, row->name, is_current);
  });
  return names;
}

// A TOAST table and its index are named pg_toast_OID and pg_toast_OID_index, after their table.
// Returns zero for any other relation.
std::uint32_t toasted_table_of(const postgres::ClassRow& row) {
  constexpr std::uint32_t toast_schema = 99;
  if (row.schema != toast_schema) return 0;
  const auto words = base::split(row.name, '_');
  return words.size() > 2 ? base::parse_integer<std::uint32_t>(words[2]).value_or(0) : 0;
}

}  // namespace

std::map<std::uint32_t, std::string> read_database_names(const SystemCatalogs& catalogs) {
  auto place = catalogs.find(0);
  if (!place) return {};
  return read_names(catalogs, *place, place->file_numbers[postgres::database_catalog]);
}

RelationOwners::RelationOwners(const SystemCatalogs& catalogs,
                               const postgres::RelationLocator& directory, int major_version)
    : database_(directory.database) {
  auto place = catalogs.find(database_, directory.tablespace);
  if (!place) return;
  auto& mapped = place->file_numbers;
  std::map<std::uint32_t, std::uint32_t> schemas_of_tables;
  std::map<postgres::RelationLocator, std::uint32_t> toasted_tables;
  const auto take = [&](base::Bytes data, bool is_current) {
    const auto row = postgres::ClassRow::parse(data, major_version);
    if (!row || (row->file_number == 0 && !mapped.contains(row->oid))) return;
    const postgres::RelationLocator file{
        row->tablespace != 0 ? row->tablespace : place->directory.tablespace, database_,
        row->file_number != 0 ? row->file_number : mapped.at(row->oid)};
    const auto toasted = toasted_table_of(*row);
    learn_from_row(owners_, file, Owner{row->schema, row->is_index && toasted == 0}, is_current);
    if (toasted != 0) learn_from_row(toasted_tables, file, toasted, is_current);
    if (row->is_table) learn_from_row(schemas_of_tables, row->oid, row->schema, is_current);
    if (row->oid == postgres::schema_catalog)
      learn_from_row(mapped, row->oid, file.number, is_current);
  };
  for_each_row(catalogs, *place, mapped[postgres::class_catalog], take);
  for (const auto& [file, table] : toasted_tables)
    if (schemas_of_tables.contains(table)) owners_[file].schema = schemas_of_tables.at(table);
  schema_names_ = read_names(catalogs, *place, mapped[postgres::schema_catalog]);
}

const RelationOwners::Owner* RelationOwners::find(const postgres::RelationLocator& file) const {
  const auto found = owners_.find(file);
  return found != owners_.end() ? &found->second : nullptr;
}

std::string RelationOwners::name_of(std::uint32_t schema) const {
  return schema_names_.contains(schema) ? schema_names_.at(schema) : std::to_string(schema);
}

}  // namespace barge::backup

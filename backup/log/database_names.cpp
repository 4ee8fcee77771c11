#include "backup/log/database_names.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"

namespace barge::backup {
namespace {

using postgres::ClassRow;

constexpr std::array followed_catalogs{postgres::class_catalog, postgres::database_catalog,
                                       postgres::inheritance_catalog, postgres::schema_catalog};

bool is_followed_catalog(std::uint32_t oid) {
  return std::ranges::count(followed_catalogs, oid) > 0;
}

// A user may type a name with or without the quotes of SQL.
std::array<std::string, 2> spellings_of(const std::string& name) {
  return {name, '"' + boost::replace_all_copy(name, "\"", "\"\"") + '"'};
}

}  // namespace

std::optional<std::uint32_t> find_rewritten(const ClassRow& table) {
  constexpr std::string_view prefix = "pg_temp_";
  if (!table.name.starts_with(prefix)) return std::nullopt;
  return base::parse_integer<std::uint32_t>(std::string_view(table.name).substr(prefix.size()));
}

DatabaseNames::DatabaseNames(int major_version) : major_version_(major_version) {
  for (const auto catalog : followed_catalogs) catalog_files_[catalog] = catalog;
}

void DatabaseNames::use_relation_map(const std::map<std::uint32_t, std::uint32_t>& file_numbers) {
  for (const auto& [catalog, number] : file_numbers)
    if (is_followed_catalog(catalog)) catalog_files_[number] = catalog;
}

// pg_class says where the other catalogs are, so it is read first.
void DatabaseNames::load(const SystemCatalogs& catalogs, const SystemCatalogs::Place& place) {
  use_relation_map(place.file_numbers);
  for (const auto catalog : followed_catalogs) {
    const auto* const row = table(catalog);
    const auto number = place.file_numbers.contains(catalog) ? place.file_numbers.at(catalog)
                        : row != nullptr                     ? row->file_number
                                                             : 0;
    if (number == 0) continue;
    catalogs.read(place, number, [&](std::uint32_t block, base::Bytes page) {
      take_page(number, block, page, [&](std::uint32_t xid) { return catalogs.has_aborted(xid); });
    });
  }
}

// Indexes and the like are most of pg_class, and would only take memory.
bool DatabaseNames::is_followed(std::uint32_t catalog, base::Bytes row) const {
  return catalog != postgres::class_catalog ||
         ClassRow::parse(row, major_version_).value_or(ClassRow()).is_table;
}

// Without `has_aborted`, the rows are only remembered by their addresses.
void DatabaseNames::take_page(std::uint32_t file_number, std::uint32_t block, base::Bytes page,
                              const std::function<bool(std::uint32_t)>& has_aborted) {
  const auto catalog = catalog_files_.at(file_number);
  rows_.erase(rows_.lower_bound({file_number, block, 0}),
              rows_.upper_bound({file_number, block, UINT16_MAX}));
  for (const auto& tuple : postgres::tuples_of(page)) {
    if (!is_followed(catalog, tuple.data)) continue;
    rows_[{file_number, block, tuple.offset_number}] = base::as_text(tuple.data);
    if (!has_aborted || tuple.is_known_aborted ||
        (!tuple.is_known_committed && has_aborted(tuple.inserter)))
      continue;
    learn(catalog, tuple.data, tuple.remover == 0 || has_aborted(tuple.remover));
  }
}

void DatabaseNames::learn(std::uint32_t catalog, base::Bytes row, bool overrides) {
  const auto set = [&](auto& map, std::uint32_t key, const auto& value) {
    if (overrides || !map.contains(key)) map[key] = value;
  };
  if (catalog == postgres::inheritance_catalog) {
    if (const auto link = postgres::InheritanceRow::parse(row); link && overrides)
      parents_[link->child].insert(link->parent);
  } else if (catalog != postgres::class_catalog) {
    if (const auto named = postgres::NamedRow::parse(row)) set(names_, named->oid, named->name);
  } else if (const auto found = ClassRow::parse(row, major_version_)) {
    set(tables_, found->oid, *found);
    const auto number = found->file_number != 0 ? found->file_number : found->oid;
    set(tables_by_file_, number, found->oid);
    if (const auto oid = find_rewritten(*found).value_or(found->oid); is_followed_catalog(oid))
      catalog_files_[number] = oid;
  }
}

void DatabaseNames::take_images(const postgres::RecordParts& parts, bool new_pages) {
  const std::function<bool(std::uint32_t)> none_has_aborted = [](std::uint32_t) { return false; };
  for (const auto& block : parts.blocks) {
    const auto& [relation, fork, number] = block.address;
    if (!block.image.empty() && fork == postgres::Fork::main &&
        catalog_files_.contains(relation.number))
      take_page(relation.number, number, block.page().bytes(),
                new_pages ? none_has_aborted : nullptr);
  }
}

std::optional<CatalogChange> DatabaseNames::take(const postgres::HeapRecord& record) {
  const auto file = catalog_files_.find(record.relation().number);
  if (file == catalog_files_.end()) return std::nullopt;
  take_images(record.parts, false);
  const auto row_at = [&](const std::optional<postgres::RowAddress>& address) {
    const auto found = address ? rows_.find(*address) : rows_.end();
    return found != rows_.end() ? std::optional(found->second) : std::nullopt;
  };
  CatalogChange change{file->second, row_at(record.old_row)};
  if (record.new_row && record.parts.find(0)->image.empty()) {
    rows_.erase(*record.new_row);
    const auto data = record.new_data(change.old_row ? &*change.old_row : nullptr);
    if (data && is_followed(change.catalog, base::as_bytes(*data))) rows_[*record.new_row] = *data;
  }
  change.new_row = row_at(record.new_row);
  if (record.new_row ? !change.new_row : !change.old_row) return std::nullopt;
  // Renaming a schema locks none of its tables, so other transactions still see the old name.
  const bool waits = change.catalog == postgres::schema_catalog && change.old_row;
  learn(change.catalog, base::as_bytes(change.new_row ? *change.new_row : *change.old_row), !waits);
  return change;
}

void DatabaseNames::undo(const CatalogChange& change) {
  if (change.old_row) return learn(change.catalog, base::as_bytes(*change.old_row));
  confirm({change.catalog, change.new_row});
}

void DatabaseNames::confirm(const CatalogChange& change) {
  if (change.catalog == postgres::schema_catalog && change.new_row)
    learn(change.catalog, base::as_bytes(*change.new_row));
  if (change.catalog != postgres::inheritance_catalog || change.new_row) return;
  if (const auto link = postgres::InheritanceRow::parse(base::as_bytes(change.old_row.value())))
    parents_[link->child].erase(link->parent);
}

const ClassRow* DatabaseNames::table(std::uint32_t oid) const {
  const auto found = tables_.find(oid);
  return found != tables_.end() ? &found->second : nullptr;
}

const ClassRow* DatabaseNames::table_in_file(std::uint32_t file_number) const {
  const auto found = tables_by_file_.find(file_number);
  return found != tables_by_file_.end() ? table(found->second) : nullptr;
}

std::string DatabaseNames::name_of(std::uint32_t oid) const {
  return names_.contains(oid) ? names_.at(oid) : std::to_string(oid);
}

std::string DatabaseNames::name_of(const ClassRow& table) const {
  return name_of(table.schema) + '.' + table.name;
}

bool DatabaseNames::is_named(const ClassRow& table, const std::string& name, int depth) const {
  constexpr int deepest = 32;
  for (const auto& own : spellings_of(table.name)) {
    if (name == own) return true;
    if (!name.ends_with(own)) continue;
    for (const auto& schema : spellings_of(name_of(table.schema)))
      if (name == schema + '.' + own) return true;
  }
  const auto parents = parents_.find(table.oid);
  return depth < deepest && parents != parents_.end() &&
         std::ranges::any_of(
             parents->second,
             [&](std::uint32_t oid) {
               return tables_.contains(oid) && is_named(tables_.at(oid), name, depth + 1);
             });
}

}  // namespace barge::backup

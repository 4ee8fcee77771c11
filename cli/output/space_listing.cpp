#include "cli/output/space_listing.h"

#include <fmt/core.h>

#include <span>

#include "base/text.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

template <typename Share>
void add_remainder(std::vector<SpaceRow>& rows, const std::vector<Share>& all, std::size_t shown,
                   std::string_view one, std::string_view several, bool is_nested) {
  if (shown == all.size()) return;
  const auto count = all.size() - shown;
  SpaceRow rest{{fmt::format("{} more {}", count, count == 1 ? one : several)}, is_nested, true};
  for (const auto& share : std::span(all).subspan(shown)) {
    rest.bytes += share.bytes;
    rest.index_bytes += share.index_bytes;
  }
  rows.push_back(std::move(rest));
}

JsonObject share_as_json(const backup::SpaceShare& share) {
  JsonObject object;
  if (!share.name.empty()) object.name("name", share.name);
  return object.number("bytes", share.bytes);
}

JsonObject database_as_json(const backup::DatabaseSpace& database, bool has_names) {
  auto object = share_as_json(database);
  object.number("oid", database.oid);
  if (!has_names) return object;
  std::vector<JsonObject> schemas;
  schemas.reserve(database.schemas.size());
  for (const auto& schema : database.schemas)
    schemas.push_back(share_as_json(schema).number("index_bytes", schema.index_bytes));
  return object.number("index_bytes", database.index_bytes).objects("schemas", schemas);
}

}  // namespace

std::vector<SpaceRow> space_as_rows(const backup::SpaceUse& use, std::size_t most_rows) {
  std::vector<SpaceRow> rows;
  const auto databases = std::min(most_rows, use.databases.size());
  for (const auto& database : std::span(use.databases).first(databases)) {
    rows.push_back({database});
    if (database.name.empty()) rows.back().name = fmt::format("OID {}", database.oid);
    const auto schemas = std::min(most_rows, database.schemas.size());
    for (const auto& schema : std::span(database.schemas).first(schemas))
      rows.push_back({schema, true});
    add_remainder(rows, database.schemas, schemas, "schema", "schemas", true);
  }
  add_remainder(rows, use.databases, databases, "database", "databases", false);
  const auto directories = std::min(most_rows, use.directories.size());
  for (const auto& directory : std::span(use.directories).first(directories))
    rows.push_back({directory});
  add_remainder(rows, use.directories, directories, "directory", "directories", false);
  if (use.wal_bytes > 0) rows.push_back({{"WAL", use.wal_bytes}, false, true});
  if (use.other_bytes() > 0) rows.push_back({{"other files", use.other_bytes()}, false, true});
  return rows;
}

std::string format_share(std::uint64_t part, std::uint64_t whole) {
  const auto percent =
      100 * static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
  return fmt::format("{:.{}f}%", percent, percent < 9.95 ? 1 : 0);
}

std::string space_as_text(const backup::SpaceUse& use, std::size_t most_rows) {
  const bool has_schemas = use.is_of_cluster && use.has_names;
  const auto row_of = [&](std::string_view size, std::string_view share, std::string_view indexes,
                          std::string_view name) {
    return fmt::format("{:>9}  {:>5}  {}{}\n", size, share,
                       has_schemas ? fmt::format("{:>9}  ", indexes) : "", name);
  };
  auto text = row_of("SIZE", "SHARE", "INDEXES",
                     has_schemas         ? "DATABASE AND SCHEMA"
                     : use.is_of_cluster ? "DATABASE"
                                         : "DIRECTORY");
  for (const auto& row : space_as_rows(use, most_rows)) {
    const auto name = row.is_remainder ? '(' + row.name + ')' : base::escape(row.name);
    text += row_of(format_size(row.bytes), format_share(row.bytes, use.bytes),
                   row.index_bytes > 0 ? format_size(row.index_bytes) : "",
                   (row.is_nested ? "  " : "") + name);
  }
  return text + row_of(format_size(use.bytes), "", "", "(total)");
}

JsonObject space_as_json(const backup::SpaceUse& use) {
  JsonObject object;
  object.number("total_bytes", use.bytes).number("other_bytes", use.other_bytes());
  std::vector<JsonObject> items;
  items.reserve(use.databases.size() + use.directories.size());
  for (const auto& database : use.databases)
    items.push_back(database_as_json(database, use.has_names));
  for (const auto& directory : use.directories) items.push_back(share_as_json(directory));
  if (use.is_of_cluster) object.number("wal_bytes", use.wal_bytes);
  return object.objects(use.is_of_cluster ? "databases" : "directories", items);
}

}  // namespace barge::cli

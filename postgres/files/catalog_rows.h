#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/bytes.h"

// The leading columns of a few system catalogs. Each parser takes a tuple's data, and returns
// nothing if that is too short.
namespace barge::postgres {

// The catalogs' OIDs, which are also their first file numbers.
inline constexpr std::uint32_t class_catalog = 1259;
inline constexpr std::uint32_t role_catalog = 1260;
inline constexpr std::uint32_t database_catalog = 1262;
inline constexpr std::uint32_t inheritance_catalog = 2611;
inline constexpr std::uint32_t schema_catalog = 2615;

// A row of pg_class, pg_authid, pg_database or pg_namespace starts like this.
struct NamedRow {
  std::uint32_t oid = 0;
  std::string name;

  static std::optional<NamedRow> parse(base::Bytes data);
};

struct ClassRow : NamedRow {
  std::uint32_t schema = 0;
  // Zero if the relation has no file, or if pg_filenode.map has its number.
  std::uint32_t file_number = 0;
  std::uint32_t tablespace = 0;
  // A table of any kind or a materialized view, unless it is temporary.
  bool is_table = false;
  bool is_index = false;

  static std::optional<ClassRow> parse(base::Bytes data, int major_version);
};

struct InheritanceRow {
  std::uint32_t child = 0;
  std::uint32_t parent = 0;

  static std::optional<InheritanceRow> parse(base::Bytes data);
};

// Whether a row of pg_authid is that of a superuser who may log in.
bool is_superuser_with_login(base::Bytes data);

// Returns the file number of each catalog in a pg_filenode.map. Throws `damaged`.
std::map<std::uint32_t, std::uint32_t> parse_relation_map(base::Bytes content);

}  // namespace barge::postgres

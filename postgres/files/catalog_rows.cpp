#include "postgres/files/catalog_rows.h"

#include "postgres/native.h"

namespace barge::postgres {
namespace {

constexpr std::size_t named_row_bytes = 68;

}  // namespace

std::optional<NamedRow> NamedRow::parse(base::Bytes data) {
  if (data.size() < named_row_bytes) return std::nullopt;
  const auto name = base::as_text(data.first(named_row_bytes).subspan(4));
  return NamedRow{native_at<std::uint32_t>(data, 0), std::string(name.substr(0, name.find('\0')))};
}

std::optional<ClassRow> ClassRow::parse(base::Bytes data, int major_version) {
  // PostgreSQL 18 has put relallfrozen before relpersistence and relkind.
  const std::size_t persistence_at = major_version >= 18 ? 118 : 114;
  if (data.size() < persistence_at + 2) return std::nullopt;
  const auto letters = base::as_text(data.subspan(persistence_at, 2));
  return ClassRow{NamedRow::parse(data).value(),
                  native_at<std::uint32_t>(data, 68),
                  native_at<std::uint32_t>(data, 88),
                  native_at<std::uint32_t>(data, 92),
                  letters[0] != 't' && std::string_view("rpmf").find(letters[1]) != letters.npos,
                  letters[1] == 'i'};
}

std::optional<InheritanceRow> InheritanceRow::parse(base::Bytes data) {
  if (data.size() < 8) return std::nullopt;
  return InheritanceRow{native_at<std::uint32_t>(data, 0), native_at<std::uint32_t>(data, 4)};
}

// rolsuper is the first of the columns after the name, and rolcanlogin is the fifth.
bool is_superuser_with_login(base::Bytes data) {
  return data.size() > named_row_bytes + 4 && data[named_row_bytes] != std::byte{} &&
         data[named_row_bytes + 4] != std::byte{};
}

std::map<std::uint32_t, std::uint32_t> parse_relation_map(base::Bytes content) {
  base::FieldReader fields(content);
  fields.take(4);  // A magic number.
  std::map<std::uint32_t, std::uint32_t> numbers;
  for (auto count = take_native<std::uint32_t>(fields); count > 0; --count) {
    const auto catalog = take_native<std::uint32_t>(fields);
    numbers[catalog] = take_native<std::uint32_t>(fields);
  }
  return numbers;
}

}  // namespace barge::postgres

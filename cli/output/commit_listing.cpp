#include "cli/output/commit_listing.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/output/json.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

std::vector<std::string> escaped_names(const std::set<std::string>& names) {
  std::vector<std::string> list;
  std::ranges::transform(names, std::back_inserter(list),
                         [](const std::string& name) { return base::escape(name); });
  return list;
}

std::vector<std::string> list_effects(const backup::CommitEffects& effects) {
  constexpr std::size_t most_names = 5;
  std::vector<std::string> parts;
  const auto add = [&](const char* verb, const char* kind, const std::set<std::string>& names) {
    if (names.empty()) return;
    auto shown = escaped_names(names);
    shown.resize(std::min(shown.size(), most_names));
    parts.push_back(fmt::format(
        "{} {}{} {}{}", verb, kind, names.size() > 1 ? "s" : "", fmt::join(shown, ", "),
        names.size() > most_names ? fmt::format(" and {} more", names.size() - most_names) : ""));
  };
  add("dropped", "database", effects.dropped_databases);
  add("dropped", "schema", effects.dropped_schemas);
  add("dropped", "table", effects.dropped_tables);
  add("truncated", "table", effects.truncated_tables);
  add("rewrote", "table", effects.rewritten_tables);
  for (const auto& [table, counts] : effects.rows) {
    std::vector<std::string> changes;
    for (const auto& [count, verb] : {std::pair(counts.inserted, "inserted"),
                                      {counts.updated, "updated"},
                                      {counts.deleted, "deleted"}})
      if (count != 0) changes.push_back(fmt::format("{} {}", count, verb));
    parts.push_back(fmt::format("{}: {}", base::escape(table), fmt::join(changes, ", ")));
  }
  return parts;
}

}  // namespace

std::string commit_as_line(const walstream::LoggedCommit& commit,
                           const backup::CommitEffects& effects) {
  const auto& transaction = commit.transaction;
  auto line =
      fmt::format("{:<32}  xid {}  lsn {}  timeline {}", base::format_time(transaction.time),
                  transaction.xid, commit.lsn.text(), number_of(commit.timeline));
  if (const auto parts = list_effects(effects); !parts.empty()) {
    if (!effects.database.empty()) line += "  in " + base::escape(effects.database);
    line += fmt::format("  {}", fmt::join(parts, "; "));
  } else if (transaction.dropped_relations > 0) {
    line += "  dropped " + format_count(transaction.dropped_relations, "relation");
  }
  return line + '\n';
}

std::string commit_as_json(const walstream::LoggedCommit& commit,
                           const backup::CommitEffects& effects) {
  JsonObject object;
  object.text("time", base::format_utc(commit.transaction.time))
      .number("xid", commit.transaction.xid)
      .text("lsn", commit.lsn.text())
      .number("timeline", number_of(commit.timeline))
      .number("dropped_relations", commit.transaction.dropped_relations);
  if (!effects.has_drops() && effects.rewritten_tables.empty() && effects.rows.empty())
    return object.dump();
  std::vector<JsonObject> rows;
  for (const auto& [table, counts] : effects.rows) {
    rows.push_back(JsonObject()
                       .text("table", base::escape(table))
                       .number("inserted", counts.inserted)
                       .number("updated", counts.updated)
                       .number("deleted", counts.deleted));
  }
  return object.text("database", base::escape(effects.database))
      .texts("dropped_databases", escaped_names(effects.dropped_databases))
      .texts("dropped_schemas", escaped_names(effects.dropped_schemas))
      .texts("dropped_tables", escaped_names(effects.dropped_tables))
      .texts("truncated_tables", escaped_names(effects.truncated_tables))
      .texts("rewritten_tables", escaped_names(effects.rewritten_tables))
      .objects("rows", rows)
      .dump();
}

}  // namespace barge::cli

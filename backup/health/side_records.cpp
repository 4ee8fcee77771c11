#include "backup/health/side_records.h"

#include <algorithm>
#include "base/damage.h"
#include "engine/ordered_map.h"
#include "repository/run_objects.h"
#include "repository/runs.h"

namespace barge::backup {

std::optional<SideRecord> side_record_kind(const std::string& name) {
  if (name == "generations/in-use" || name == repository::usage_name ||
      name.starts_with(repository::runs_prefix))
    return SideRecord::marker;
  const auto root_bytes =
      name.starts_with("generations/") ? name.find('/', name.find('/') + 1) + 1 : 0;
  const auto is_below = [rest = name.substr(root_bytes)](const char* prefix) {
    return rest.starts_with(prefix);
  };
  if (std::ranges::any_of(
          std::array{"changes/", "ends/", "wal/gaps/", "wal/minimal/", "wal/timelines/"}, is_below))
    return SideRecord::marker;
  if (is_below("wal/history/")) return SideRecord::history;
  if (std::ranges::any_of(
          std::array{"adopted/", "keys/", "wal/other/", repository::format_1_journal_name},
          is_below))
    return SideRecord::optional;
  return std::nullopt;
}

std::vector<std::string> find_lost_side_records(const repository::Repository& repository,
                                                const repository::Sample& sample,
                                                const engine::Context& context) {
  std::vector<transport::ObjectName> names;
  repository.store().list("", [&](const transport::ObjectName& name, std::uint64_t /*size*/) {
    if (side_record_kind(name.text()) && !name.text().starts_with(repository::runs_prefix))
      names.push_back(name);
  });
  // A store that only appends keeps older runs too, but nothing reads them.
  for (const auto& [command, runs] :
       repository::list_runs(repository.store(), "", repository::most_runs_kept))
    for (const auto& run : runs) names.push_back(run.name_of(run.last_part()));
  std::erase_if(names, [&](const auto& name) { return !sample.includes(name.text()); });
  const auto is_lost = [&](std::uint64_t index) {
    const auto read = [&] {
      repository.objects().scan(names[index], repository::ObjectReader::Size::small,
                                [](const auto& /*frame*/) {});
    };
    return base::damage_in(read).has_value();
  };
  std::vector<std::string> lost;
  engine::ordered_map(names.size(), base::mebibyte, context, is_lost,
                      [&](std::uint64_t index, bool has_problem) {
                        if (has_problem) lost.push_back(names[index].text());
                        return true;
                      });
  return lost;
}

}  // namespace barge::backup

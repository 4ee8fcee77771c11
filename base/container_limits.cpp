#include "base/container_limits.h"

#include <algorithm>
#include <fstream>
#include <initializer_list>
#include <string>
#include <vector>

#include "base/text.h"

namespace barge::base {
namespace {

// Returns the positive numbers with which the files start. "max" and "-1" mean no limit.
std::vector<std::uint64_t> read_limits(const std::filesystem::path& group,
                                       std::initializer_list<const char*> names) {
  std::vector<std::uint64_t> numbers;
  for (const auto* name : names) {
    std::ifstream file(group / name);
    for (std::int64_t number = 0; file >> number && number > 0;)
      numbers.push_back(static_cast<std::uint64_t>(number));
  }
  return numbers;
}

template <typename Number>
void lower_to(std::optional<Number>& limit, Number value) {
  limit = std::min(limit.value_or(value), value);
}

void add_limits(const std::filesystem::path& group, bool is_version_2, ContainerLimits& limits) {
  const auto quota = is_version_2 ? read_limits(group, {"cpu.max"})
                                  : read_limits(group, {"cpu.cfs_quota_us", "cpu.cfs_period_us"});
  if (quota.size() == 2)
    lower_to(limits.cores, static_cast<unsigned>((quota[0] + quota[1] - 1) / quota[1]));
  for (const auto bytes : is_version_2 ? read_limits(group, {"memory.max", "memory.high"})
                                       : read_limits(group, {"memory.limit_in_bytes"}))
    lower_to(limits.memory_bytes, bytes);
}

}  // namespace

// Each line is NUMBER:CONTROLLERS:PATH. The limits of all ancestors apply. In a container, the top
// of the mount may be the group itself, and the path then does not exist.
ContainerLimits ContainerLimits::read(const std::filesystem::path& root) {
  ContainerLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const auto names = split(controllers, ',');
    const auto limiting = std::ranges::find_if(
        names, [](std::string_view name) { return name == "cpu" || name == "memory"; });
    if (!controllers.empty() && limiting == names.end()) continue;
    // Controllers that share a mount each have a link to it. Its own name may list them in any
    // order.
    auto group = root / "sys/fs/cgroup" / (controllers.empty() ? "" : *limiting);
    add_limits(group, controllers.empty(), limits);
    for (const auto name : split(path, '/')) add_limits(group /= name, controllers.empty(), limits);
  }
  return limits;
}

}  // namespace barge::base

#include "repository/sample.h"

#include <algorithm>

#include "base/checksum.h"

namespace barge::repository {
namespace {

std::uint64_t sample_position_of(const std::string& object) {
  return base::xxh3(base::as_bytes(object));
}

}  // namespace

Sample::Sample(const Repository& repository, std::uint64_t start, double share) : first_(start) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ahead;
  double wanted_bytes = 0;
  repository.store().list("", [&](const transport::ObjectName& name, std::uint64_t size) {
    // The files of a spool are not objects.
    if (name.text().starts_with("spool/")) return;
    wanted_bytes += share * static_cast<double>(size);
    if (const auto position = sample_position_of(name.text()); position >= start)
      ahead.emplace_back(position, size);
  });
  std::ranges::sort(ahead);
  for (std::size_t i = 0; i + 1 < ahead.size(); ++i) {
    wanted_bytes -= static_cast<double>(ahead[i].second);
    if (wanted_bytes > 0) continue;
    last_ = ahead[i].first;
    return;
  }
}

bool Sample::includes(const std::string& object) const {
  const auto position = sample_position_of(object);
  return first_ <= position && position <= last_;
}

}  // namespace barge::repository

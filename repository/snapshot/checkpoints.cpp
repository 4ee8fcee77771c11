#include "repository/snapshot/checkpoints.h"

#include <fmt/core.h>

#include <ranges>

#include "base/damage.h"

namespace barge::repository {
namespace {

using transport::ObjectName;

constexpr std::size_t most_resumed_runs = 3;
constexpr std::uint64_t stored_bytes_per_checkpoint_byte = 1000;

// An append-only store refuses the removal. A leftover checkpoint does no harm.
bool try_remove(const Repository& repository, const ObjectName& name) try {
  repository.store().remove(name);
  return true;
} catch (const base::Error&) {
  return false;
}

}  // namespace

std::string checkpoint_prefix(std::uint64_t parent_number) {
  return fmt::format("checkpoints/{:012}-", parent_number);
}

Checkpoints::Checkpoints(Uploads& uploads, std::uint64_t parent_number, std::string backup_id)
    : uploads_(uploads),
      prefix_(checkpoint_prefix(parent_number)),
      backup_id_(std::move(backup_id)) {
  uploads_.repository().store().list(
      prefix_, [&](const ObjectName& name, std::uint64_t /*size*/) { earlier_.push_back(name); });
}

ObjectName Checkpoints::name_of(std::uint64_t count) const {
  return ObjectName(fmt::format("{}{}.{:06}", prefix_, backup_id_, count));
}

std::vector<Snapshot> Checkpoints::load() const {
  std::vector<Snapshot> loaded;
  std::string last_run;
  for (const auto& name : earlier_ | std::views::reverse) {
    const auto run = name.text().substr(0, name.text().rfind('.'));
    if (run == last_run || loaded.size() == most_resumed_runs) continue;
    base::damage_in([&] {
      if (const auto bytes = uploads_.repository().get(name, largest_snapshot_bytes)) {
        loaded.push_back(Snapshot::decode(bytes->bytes()));
        last_run = run;
      }
    });
  }
  return loaded;
}

void Checkpoints::save(const Snapshot& partial) {
  const auto before = uploads_.stored_bytes();
  uploads_.put(uploads_.repository().writer(name_of(++count_)), partial.encode().bytes());
  const auto after = uploads_.stored_bytes();
  due_at_bytes_ = after + (after - before) * stored_bytes_per_checkpoint_byte;
  if (count_ == 1) return;
  uploads_.then([&repository = uploads_.repository(), last = name_of(count_ - 1)] {
    try_remove(repository, last);
  });
}

void Checkpoints::remove_all() const {
  auto names = earlier_;
  if (count_ > 0) names.push_back(name_of(count_));
  for (const auto& name : names) {
    if (!try_remove(uploads_.repository(), name)) return;
  }
}

}  // namespace barge::repository

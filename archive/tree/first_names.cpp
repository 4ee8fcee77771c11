#include "archive/tree/first_names.h"

#include <array>

#include "base/checksum.h"

namespace barge::archive {
namespace {

constexpr std::uint64_t first_table_slots = 32'768;
constexpr std::size_t bytes_per_held_name = 176;

// An inode number can be reused for a new file during the walk, so the key has more than that.
std::string key_of(const Entry& entry, base::FileIdentity identity) {
  const auto mtime = entry.metadata.mtime.value_or(Timestamp());
  const std::array<std::uint64_t, 5> fields{identity.device, identity.inode, entry.size,
                                            static_cast<std::uint64_t>(mtime.seconds),
                                            mtime.nanoseconds};
  return std::string(base::as_text(std::as_bytes(std::span(fields))));
}

}  // namespace

std::optional<std::string> FirstNames::meet(const Entry& entry, base::FileIdentity identity,
                                            nlink_t link_count) {
  auto key = key_of(entry, identity);
  if (const auto known = held_.find(key); known != held_.end()) {
    auto path = known->second.path;
    if (--known->second.names_left == 0) {
      held_.erase(known);
      free_bytes_ += bytes_per_held_name + path.size();
    }
    return path;
  }
  if (auto path = find_spilled(key)) return path;
  const auto& path = entry.path.text();
  if (const auto bytes = bytes_per_held_name + path.size(); bytes <= free_bytes_) {
    free_bytes_ -= bytes;
    held_.emplace(std::move(key), Held{path, link_count - 1});
  } else {
    spill(key, path);
  }
  return std::nullopt;
}

std::pair<FirstNames::Slot, std::uint64_t> FirstNames::probe(const Table& table,
                                                             std::uint64_t hash) {
  for (auto number = hash % table.slot_count;; number = (number + 1) % table.slot_count) {
    Slot slot{};
    table.slots.read_at(std::as_writable_bytes(std::span(&slot, 1)), number * sizeof(Slot));
    if (slot.record.length == 0 || slot.hash == hash) return {slot, number * sizeof(Slot)};
  }
}

std::optional<std::string> FirstNames::find_spilled(const std::string& key) const {
  for (const auto& table : tables_) {
    const auto place = probe(table, base::xxh3(base::as_bytes(key))).first.record;
    if (place.length == 0) continue;
    std::string record(place.length, '\0');
    spilled_.read_at(std::as_writable_bytes(std::span(record)), place.offset);
    if (record.starts_with(key)) return record.substr(key.size());
  }
  return std::nullopt;
}

void FirstNames::spill(const std::string& key, const std::string& path) {
  if (tables_.empty() || tables_.back().used_slots >= tables_.back().slot_count / 2) {
    auto& added = tables_.emplace_back(
        Table{tables_.empty() ? first_table_slots : 4 * tables_.back().slot_count});
    static const std::array<Slot, 1024> empty_slots{};
    while (added.slots.size() < added.slot_count * sizeof(Slot))
      added.slots.append(std::as_bytes(std::span(empty_slots)));
  }
  auto& table = tables_.back();
  const Slot slot{base::xxh3(base::as_bytes(key)), {spilled_.size(), key.size() + path.size()}};
  spilled_.append(base::as_bytes(key + path));
  table.slots.overwrite(std::as_bytes(std::span(&slot, 1)), probe(table, slot.hash).second);
  ++table.used_slots;
}

}  // namespace barge::archive

#include "repository/snapshot/pack_table.h"

#include <algorithm>
#include <span>

#include "repository/snapshot/read_ahead.h"
#include "transport/store/ask_ahead.h"

namespace barge::repository {

PackTable PackTable::load(const Repository& repository, ObjectId pack, base::Extent frame) {
  constexpr auto row_bytes = sizeof(base::Hash128) + sizeof(std::uint16_t);
  const auto content = read_frame(repository, pack_name(pack), frame);
  if (content.size() % row_bytes != 0)
    throw_damaged_object(pack_name(pack), "its table has an impossible size");
  PackTable table;
  table.hashes.resize(content.size() / row_bytes);
  table.lengths.resize(table.hashes.size());
  base::FieldReader fields(content.bytes());
  for (auto& hash : table.hashes) hash = {fields.get<std::uint64_t>(), fields.get<std::uint64_t>()};
  for (auto& length : table.lengths) length = fields.get<std::uint16_t>();
  return table;
}

base::Buffer PackTable::encode() const {
  base::Buffer bytes;
  for (const auto& hash : hashes) {
    for (const auto half : hash) base::put(bytes, half);
  }
  for (const auto length : lengths) base::put(bytes, length);
  return bytes;
}

void PackTable::append(const PackTable& more) {
  hashes.insert(hashes.end(), more.hashes.begin(), more.hashes.end());
  lengths.insert(lengths.end(), more.lengths.begin(), more.lengths.end());
}

base::Hash128 HashCache::hash_of(ObjectId pack, base::Extent table, std::uint32_t block) {
  if (const auto known = slices_.find(pack); known != slices_.end()) {
    auto& slice = known->second;
    if (block >= slice.first && block - slice.first < slice.hashes.size()) {
      slice.last_used = block;
      return slice.hashes[block - slice.first];
    }
    held_hashes_ -= slice.hashes.size();
    slices_.erase(known);
  }
  std::future<PackTable> fetched;
  if (const auto found =
          std::ranges::find(expected_, pack, &decltype(expected_)::value_type::first);
      found != expected_.end()) {
    fetched = std::move(found->second);
    expected_.erase(found);
  }
  const auto hashes =
      (fetched.valid() ? fetched.get() : PackTable::load(repository_, pack, table)).hashes;
  if (block >= hashes.size()) throw_damaged_object(pack_name(pack), "its table lacks a block");
  slices_[pack] = {0, block, hashes};
  held_hashes_ += hashes.size();
  if (held_hashes_ > most_hashes_) {
    for (auto most = most_hashes_; held_hashes_ > most_hashes_ / 4 * 3; most /= 2) trim(most);
  }
  return hashes[block];
}

void HashCache::expect(ObjectId pack, base::Extent table) {
  constexpr std::size_t most_expected = 8;
  if (!repository_.store().is_far() || slices_.contains(pack) ||
      std::ranges::count(expected_, pack, &decltype(expected_)::value_type::first) > 0)
    return;
  if (expected_.size() == most_expected) expected_.pop_front();
  expected_.emplace_back(
      pack, transport::ask_ahead(repository_.store(), [&repository = repository_, pack, table] {
        return PackTable::load(repository, pack, table);
      }));
}

void HashCache::trim(std::size_t most) {
  held_hashes_ = 0;
  for (auto& [pack, slice] : slices_) {
    auto kept = std::span(slice.hashes).subspan(slice.last_used - slice.first);
    kept = kept.first(std::min(kept.size(), most));
    slice = {slice.last_used, slice.last_used, {kept.begin(), kept.end()}};
    held_hashes_ += slice.hashes.size();
  }
}

}  // namespace barge::repository

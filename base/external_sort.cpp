#include "base/external_sort.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <functional>
#include <utility>

#include "base/binary.h"

namespace barge::base {

void ExternalSort::add(std::string_view record) {
  assert(!taking_);
  const auto used_bytes = packed_.size() + slots_.size() * sizeof(Slot);
  if (used_bytes + record.size() > memory_bytes_ && !slots_.empty()) spill_run();
  if (used_bytes > mebibyte) {
    // Reserved pages cost nothing until they are touched, whereas growing by copying would double
    // the peak memory use.
    packed_.reserve(memory_bytes_);
    slots_.reserve(memory_bytes_ / sizeof(Slot));
  }
  std::array<std::byte, sizeof(Slot::prefix)> prefix{};
  std::copy_n(as_bytes(record).data(), std::min(record.size(), prefix.size()), prefix.data());
  slots_.push_back({FieldReader(prefix).get<std::uint64_t, std::endian::big>(),
                    static_cast<std::uint32_t>(packed_.size()),
                    static_cast<std::uint32_t>(record.size())});
  packed_.append(record);
}

std::optional<std::string_view> ExternalSort::next() {
  if (!taking_) start_taking();
  if (taken_slots_ < slots_.size()) return record_in(slots_[taken_slots_++]);
  if (last_taken_from_ != nullptr) advance(*std::exchange(last_taken_from_, nullptr));
  if (heap_.empty()) return std::nullopt;
  std::pop_heap(heap_.begin(), heap_.end(), std::greater());
  const auto smallest = heap_.back();
  heap_.pop_back();
  last_taken_from_ = smallest.run;
  return smallest.record;
}

std::string_view ExternalSort::record_in(Slot slot) const {
  return as_text(packed_.bytes().subspan(slot.offset, slot.length));
}

void ExternalSort::sort_slots() {
  std::sort(slots_.begin(), slots_.end(), [this](Slot left, Slot right) {
    return left.prefix != right.prefix ? left.prefix < right.prefix
                                       : record_in(left) < record_in(right);
  });
}

void ExternalSort::spill_run() {
  sort_slots();
  const auto start = spill_.size();
  for (const auto slot : slots_) spill_.append(as_bytes(record_in(slot)));
  spilled_runs_.push_back({start, spill_.size() - start});
  slots_.clear();
  packed_.truncate(0);
}

void ExternalSort::start_taking() {
  taking_ = true;
  if (spilled_runs_.empty()) {
    sort_slots();
    return;
  }
  spill_run();
  packed_ = Buffer();
  slots_ = std::vector<Slot>();
  const auto buffer_bytes =
      std::clamp(memory_bytes_ / spilled_runs_.size(), kibibyte, 64 * kibibyte);
  for (const auto run : spilled_runs_) advance(runs_.emplace_back(spill_, run, buffer_bytes));
}

void ExternalSort::advance(SpillFile::Reader& run) {
  if (const auto record = run.next()) {
    heap_.push_back({as_text(*record), &run});
    std::push_heap(heap_.begin(), heap_.end(), std::greater());
  }
}

}  // namespace barge::base

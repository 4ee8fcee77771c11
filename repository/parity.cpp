#include "repository/parity.h"

#include <isa-l/erasure_code.h>

#include <algorithm>
#include <cassert>
#include <ranges>

#include "base/binary.h"
#include "base/checksum.h"
#include "base/damage.h"

namespace barge::repository {
namespace {

using transport::ObjectName;

// Consecutive sectors go to different lanes, and each lane has its own parity. So a run of bad
// sectors is shared among the lanes. The two counts have no common factor.
constexpr std::size_t most_lanes = 5;
constexpr std::size_t column_count = 201;
constexpr std::size_t stripe_sectors = most_lanes * column_count;
constexpr std::size_t most_rows = 4;
constexpr std::size_t sector_checksum_bytes = 4;
// A pack of this size can lose a run of as many bytes.
constexpr std::size_t longest_run_sectors = 64 * base::kibibyte / sector_bytes;

unsigned char* raw(const std::byte* bytes) {
  return reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes));
}

// Every square part of a Cauchy matrix can be inverted, so any N rows rebuild any N sectors.
unsigned char coefficient(std::size_t row, std::size_t column) {
  return gf_inv(static_cast<unsigned char>((column_count + row) ^ column));
}

// Adds the sector with this number to the `most_rows` parity sectors of its lane.
void add_to_lane(base::Bytes sector, std::uint64_t number, base::MutableBytes lane) {
  static const auto tables = [] {
    std::array<unsigned char, most_rows * column_count> matrix{};
    for (std::size_t i = 0; i < matrix.size(); ++i)
      matrix[i] = coefficient(i / column_count, i % column_count);
    std::vector<std::byte> expanded(32 * matrix.size());
    ec_init_tables(column_count, most_rows, matrix.data(), raw(expanded.data()));
    return expanded;
  }();
  std::array<unsigned char*, most_rows> rows{};
  for (std::size_t row = 0; row < most_rows; ++row) rows[row] = raw(&lane[row * sector_bytes]);
  ec_encode_data_update(sector_bytes, column_count, most_rows,
                        static_cast<int>(number % column_count), raw(tables.data()),
                        raw(sector.data()), rows.data());
}

// Where an object's parity is. Sectors are numbered through the data, and on through the parity.
struct ParityLayout {
  ParityLayout(const ObjectName& name, std::uint64_t data_bytes)
      : data_sectors(base::round_up(data_bytes, sector_bytes) / sector_bytes),
        parity_sector_bytes(std::min(data_bytes, sector_bytes)) {
    if (name.text().starts_with("packs/") && data_sectors >= longest_run_sectors) return;
    if (data_sectors <= column_count) lanes = 1;
    const auto two_percent = base::round_up(data_sectors, 50 * lanes) / (50 * lanes);
    rows = std::min(std::clamp<std::uint64_t>(two_percent, 2, most_rows), data_sectors);
  }

  // No two layouts have the same size, so an object need not say which layout it has.
  static std::optional<ParityLayout> of_size(const ObjectName& name, std::uint64_t size) {
    const auto lengths = std::views::iota(std::uint64_t{1}, size + 1);
    const auto found = std::ranges::partition_point(
        lengths, [&](std::uint64_t length) { return ParityLayout(name, length).size() < size; });
    if (found == lengths.end() || ParityLayout(name, *found).size() != size) return std::nullopt;
    return ParityLayout(name, *found);
  }

  std::uint64_t stripes() const {
    return base::round_up(data_sectors, stripe_sectors) / stripe_sectors;
  }
  std::uint64_t parity_sectors() const { return stripes() * lanes * rows; }
  // The parity continues the data's cycle of lanes, so that a run across both is shared evenly too.
  std::uint64_t parity_index(std::uint64_t stripe, std::size_t lane, std::size_t row) const {
    return (stripe * rows + row) * lanes + (lane + lanes - data_sectors % lanes) % lanes;
  }
  std::uint64_t parity_offset(std::uint64_t index) const {
    return data_sectors * sector_bytes + index * parity_sector_bytes;
  }
  base::Extent checksums() const {
    return {parity_offset(parity_sectors()),
            (data_sectors + parity_sectors()) * sector_checksum_bytes};
  }
  std::uint64_t size() const { return checksums().end(); }

  std::uint64_t data_sectors;
  // An object of less than one sector has a parity sector that is just as short.
  std::size_t parity_sector_bytes;
  std::size_t lanes = most_lanes;
  std::size_t rows = most_rows;
};

// Appends `range` of an object, with zeros for whatever cannot be read.
void read_what_is_left(transport::Store& store, const ObjectName& name, base::Extent range,
                       base::Buffer& bytes) {
  const auto end = bytes.size() + range.length;
  const auto problem = base::damage_in([&] {
    if (const auto found = store.get(name, range)) bytes.append(found->bytes());
  });
  const auto middle = std::max(base::round_up(range.offset + 1, sector_bytes),
                               (range.offset + range.length / 2) / sector_bytes * sector_bytes);
  if (problem && middle < range.end()) {
    read_what_is_left(store, name, {range.offset, middle - range.offset}, bytes);
    read_what_is_left(store, name, {middle, range.end() - middle}, bytes);
  }
  bytes.append_zeros(end - bytes.size());
}

class SectorHealer {
 public:
  SectorHealer(transport::Store& store, const ObjectName& stored, const ParityLayout& layout)
      : store_(store), stored_(stored), layout_(layout) {
    read_what_is_left(store, stored, layout.checksums(), checksums_);
  }

  // Returns the data sectors from `first` up to `end`, which must be in one stripe.
  base::Buffer read(std::uint64_t first, std::uint64_t end) const {
    auto wanted = read_sectors(first, end);
    const auto is_good = [&](std::uint64_t number) {
      return matches(sector_in(wanted, number - first), number);
    };
    if (std::ranges::all_of(std::views::iota(first, end), is_good)) return wanted;
    const auto start = first / stripe_sectors * stripe_sectors;
    auto stripe = read_sectors(start, std::min(start + stripe_sectors, layout_.data_sectors));
    for (std::size_t lane = 0; lane < layout_.lanes; ++lane) heal_lane(stripe, start, lane);
    wanted.truncate(0);
    wanted.append(
        stripe.bytes().subspan((first - start) * sector_bytes, (end - first) * sector_bytes));
    return wanted;
  }

 private:
  static base::Bytes sector_in(const base::Buffer& sectors, std::size_t index) {
    return sectors.bytes().subspan(index * sector_bytes, sector_bytes);
  }

  base::Buffer read_sectors(std::uint64_t first, std::uint64_t end) const {
    base::Buffer sectors;
    read_what_is_left(store_, stored_, {first * sector_bytes, (end - first) * sector_bytes},
                      sectors);
    return sectors;
  }

  bool matches(base::Bytes sector, std::uint64_t number) const {
    base::FieldReader field(checksums_.bytes().subspan(number * sector_checksum_bytes));
    return field.get<std::uint32_t>() == base::crc32c(sector);
  }

  // The parity of the good sectors, added to the stored parity, is the parity of the lost sectors
  // alone. Each intact row is one equation for them.
  void heal_lane(base::Buffer& stripe, std::uint64_t start, std::size_t lane) const {
    base::Buffer remainder;
    std::vector<std::size_t> good_rows;
    for (std::size_t row = 0; row < layout_.rows; ++row) {
      const auto index = layout_.parity_index(start / stripe_sectors, lane, row);
      read_what_is_left(store_, stored_,
                        {layout_.parity_offset(index), layout_.parity_sector_bytes}, remainder);
      remainder.append_zeros(sector_bytes - layout_.parity_sector_bytes);
      if (matches(sector_in(remainder, row), layout_.data_sectors + index))
        good_rows.push_back(row);
    }
    remainder.append_zeros((most_rows - layout_.rows) * sector_bytes);
    std::vector<std::size_t> lost;
    for (auto index = lane; index < stripe.size() / sector_bytes; index += layout_.lanes) {
      if (matches(sector_in(stripe, index), start + index)) {
        add_to_lane(sector_in(stripe, index), index, remainder.mutable_bytes());
      } else {
        lost.push_back(index);
      }
    }
    if (lost.empty() || lost.size() > good_rows.size()) return;
    std::array<unsigned char, most_rows * most_rows> matrix{};
    std::array<unsigned char*, most_rows> sources{};
    std::array<unsigned char*, most_rows> results{};
    for (std::size_t i = 0; i < lost.size(); ++i) {
      for (std::size_t j = 0; j < lost.size(); ++j)
        matrix[i * lost.size() + j] = coefficient(good_rows[i], lost[j] % column_count);
      sources[i] = raw(sector_in(remainder, good_rows[i]).data());
      results[i] = raw(sector_in(stripe, lost[i]).data());
    }
    const auto count = static_cast<int>(lost.size());
    auto inverse = matrix;
    [[maybe_unused]] const int failure = gf_invert_matrix(matrix.data(), inverse.data(), count);
    assert(failure == 0);
    std::array<unsigned char, 32 * most_rows * most_rows> tables{};
    ec_init_tables(count, count, inverse.data(), tables.data());
    ec_encode_data(sector_bytes, count, count, tables.data(), sources.data(), results.data());
  }

  transport::Store& store_;
  const ObjectName& stored_;
  ParityLayout layout_;
  base::Buffer checksums_;
};

}  // namespace

std::uint64_t size_with_parity(const ObjectName& name, std::uint64_t data_bytes) {
  return ParityLayout(name, data_bytes).size();
}

void ParityEncoder::add(base::Bytes data) {
  data_bytes_ += data.size();
  while (!data.empty()) {
    const auto taken = data.first(std::min(data.size(), sector_bytes - partial_sector_.size()));
    data = data.subspan(taken.size());
    if (taken.size() == sector_bytes) {
      add_sector(taken);
      continue;
    }
    partial_sector_.append(taken);
    if (partial_sector_.size() < sector_bytes) continue;
    add_sector(partial_sector_.bytes());
    partial_sector_.truncate(0);
  }
}

void ParityEncoder::add_sector(base::Bytes sector) {
  const auto number = checksums_.size();
  checksums_.push_back(base::crc32c(sector));
  const auto lane = number / stripe_sectors * most_lanes + number % most_lanes;
  if (lane == lanes_.size()) lanes_.emplace_back().append_zeros(most_rows * sector_bytes);
  add_to_lane(sector, number, lanes_[lane].mutable_bytes());
}

base::Buffer ParityEncoder::finish(const ObjectName& name) && {
  assert(data_bytes_ > 0);
  const ParityLayout layout(name, data_bytes_);
  base::Buffer trailer(layout.size() - data_bytes_);
  add(trailer.append_zeros(layout.parity_offset(0) - data_bytes_));
  // A small object has one lane. No two of its sectors share a column, so that lane's parity is the
  // sum of the lanes that were computed.
  for (; layout.lanes == 1 && lanes_.size() > 1; lanes_.pop_back()) {
    const auto sum = lanes_.front().mutable_bytes();
    std::ranges::transform(sum, lanes_.back().bytes(), sum.begin(), std::bit_xor());
  }
  while (lanes_.size() % layout.lanes != 0)
    lanes_.emplace_back().append_zeros(most_rows * sector_bytes);
  std::vector<base::Bytes> sectors(layout.parity_sectors());
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    for (std::size_t row = 0; row < layout.rows; ++row) {
      sectors[layout.parity_index(lane / layout.lanes, lane % layout.lanes, row)] =
          lanes_[lane].bytes().subspan(row * sector_bytes, sector_bytes);
    }
  }
  for (const auto sector : sectors) {
    trailer.append(sector.first(layout.parity_sector_bytes));
    checksums_.push_back(base::crc32c(sector));
  }
  for (const auto checksum : checksums_) base::put(trailer, checksum);
  return trailer;
}

std::optional<base::Buffer> read_with_parity(transport::Store& store, const ObjectName& stored,
                                             const ObjectName& name, base::Extent range) {
  std::optional<std::uint64_t> size;
  store.list(stored.text(), [&](const ObjectName& found, std::uint64_t bytes) {
    if (found.text() == stored.text()) size = bytes;
  });
  if (!size) return std::nullopt;
  const auto layout = ParityLayout::of_size(name, *size);
  const auto end = std::min(range.end(), layout ? layout->parity_offset(0) : *size);
  base::Buffer bytes;
  if (!layout) {
    if (range.offset < end)
      read_what_is_left(store, stored, {range.offset, end - range.offset}, bytes);
    return bytes;
  }
  const SectorHealer healer(store, stored, *layout);
  for (auto offset = range.offset; offset < end; offset = range.offset + bytes.size()) {
    const auto stop = std::min(end, base::round_up(offset + 1, stripe_sectors * sector_bytes));
    const auto sectors =
        healer.read(offset / sector_bytes, base::round_up(stop, sector_bytes) / sector_bytes);
    bytes.append(sectors.bytes().subspan(offset % sector_bytes, stop - offset));
  }
  return bytes;
}

}  // namespace barge::repository

#include "postgres/files/page_checksum.h"

#include <algorithm>
#include <array>

#include "base/zeros.h"
#include "postgres/native.h"

// The lanes are independent, so the compiler turns a row into a few vector instructions.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_VECTOR_WIDTH [[gnu::target_clones("avx2", "sse4.1", "default")]]
#else
#define FOR_EACH_VECTOR_WIDTH
#endif

namespace barge::postgres {
namespace {

constexpr std::size_t page_checksum_offset = 8;
constexpr std::size_t upper_offset = 14;

// A page is hashed as rows of 32 words, each column in a lane of its own.
using LaneRow = std::array<std::uint32_t, 32>;

// The initial values of the lanes, which PostgreSQL's checksum algorithm defines.
constexpr LaneRow seeds{
    0x5B1F36E9, 0xB8525960, 0x02AB50AA, 0x1DE66D2A, 0x79FF467A, 0x9BB9F8A3, 0x217E7CD2, 0x83E13D2C,
    0xF8D4474F, 0xE39EB970, 0x42C6AE16, 0x993216FA, 0x7B093B5D, 0x98DAFF3C, 0xF718902A, 0x0B1C9CDB,
    0xE58F764B, 0x187636BC, 0x5D7B3BB1, 0xE73DE7DE, 0x92BEC979, 0xCCA6C0B2, 0x304A0979, 0x85AA43D4,
    0x783125BB, 0x6CA8EAA2, 0xE407EAC6, 0x4B5CFC3E, 0x9FBF8C76, 0x15CA20BE, 0xF2CA9FD3, 0x959BD756};

[[gnu::always_inline]] inline void mix(LaneRow& lanes, const void* row) {
  constexpr std::uint32_t fnv_prime = 16777619;
  // Unrolling keeps the lanes in registers from row to row.
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    std::uint32_t word = 0;
    std::memcpy(&word, static_cast<const char*>(row) + lane * sizeof word, sizeof word);
    word ^= lanes[lane];
    lanes[lane] = (word * fnv_prime) ^ (word >> 17U);
  }
}

FOR_EACH_VECTOR_WIDTH std::uint32_t hash_page(base::Bytes page) {
  std::array<std::byte, sizeof(LaneRow)> first{};
  std::copy_n(page.begin(), first.size(), first.begin());
  first[page_checksum_offset] = first[page_checksum_offset + 1] = std::byte{0};

  LaneRow lanes = seeds;
  mix(lanes, first.data());
  for (auto offset = sizeof(LaneRow); offset < page.size(); offset += sizeof(LaneRow))
    mix(lanes, &page[offset]);
  constexpr LaneRow zeros{};
  mix(lanes, zeros.data());
  mix(lanes, zeros.data());
  std::uint32_t hash = 0;
  for (const auto lane : lanes) hash ^= lane;
  return hash;
}

}  // namespace

std::uint16_t page_checksum(base::Bytes page, std::uint32_t block) {
  assert(!page.empty() && page.size() % sizeof(LaneRow) == 0);
  return static_cast<std::uint16_t>((hash_page(page) ^ block) % 65535 + 1);
}

bool is_page_intact(base::Bytes page, std::uint32_t block) {
  if (native_at<std::uint16_t>(page, upper_offset) != 0)
    return native_at<std::uint16_t>(page, page_checksum_offset) == page_checksum(page, block);
  return base::is_zeros(page);
}

Lsn page_lsn(base::Bytes page) {
  return {std::uint64_t{native_at<std::uint32_t>(page, 0)} << 32U |
          native_at<std::uint32_t>(page, 4)};
}

}  // namespace barge::postgres

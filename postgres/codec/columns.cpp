#include "postgres/codec/columns.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <utility>

// Each kernel is compiled once for each vector width, so it must be inlined into its caller.
#define KERNEL [[gnu::always_inline]] inline
#ifdef __x86_64__
#define WITH_32_BYTE_VECTORS [[gnu::target("avx2")]]
#else
#define WITH_32_BYTE_VECTORS
#endif

namespace barge::postgres {
namespace {

using Vector16 [[gnu::vector_size(16)]] = std::uint8_t;
using Vector32 [[gnu::vector_size(32)]] = std::uint8_t;

constexpr auto block_rows = ByteMatrix::block_rows;
template <typename Vector>
struct Block {
  Vector rows[block_rows];
};

// A column's mode byte has the number of its stream, or zero if all of its bytes are the same. With
// this flag, the column holds each byte's difference from the byte in the row before.
constexpr std::uint8_t differences_flag = 0x80;

// The samples for a column's mode. Each is compared with this many of the next samples.
constexpr std::size_t sample_count = 63;
constexpr std::size_t partner_count = 4;
constexpr unsigned pair_count = sample_count * partner_count;

template <typename Vector>
KERNEL void load(Vector& vector, const std::byte* source) {
  std::memcpy(&vector, source, sizeof vector);
}

// Interleaves the low halves and the high halves of each 16 bytes of two vectors.
template <typename Vector, std::size_t... Index>
KERNEL void interleave(const Vector& one, const Vector& other, Vector& low, Vector& high,
                       std::index_sequence<Index...> /*bytes*/) {
  constexpr auto size = sizeof(Vector);
  low =
      __builtin_shufflevector(one, other, (Index / 16 * 16 + Index % 16 / 2 + Index % 2 * size)...);
  high = __builtin_shufflevector(one, other,
                                 (Index / 16 * 16 + Index % 16 / 2 + Index % 2 * size + 8)...);
}

// Transposes each square of 16 by 16 bytes. One round rotates the eight bits of a byte's row and
// column numbers by one place, so four rounds swap the two numbers.
template <typename Vector>
KERNEL void transpose(Block<Vector>& block) {
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    Block<Vector> next;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < block_rows / 2; ++i) {
      interleave(block.rows[i], block.rows[i + block_rows / 2], next.rows[2 * i],
                 next.rows[2 * i + 1], std::make_index_sequence<sizeof(Vector)>());
    }
    block = next;
  }
}

// The 16 bytes of `column` in a transposed block.
template <typename Vector>
KERNEL std::byte* column_in(Block<Vector>& block, std::size_t column) {
  return reinterpret_cast<std::byte*>(&block.rows[column % 16]) + column / 16 * 16;
}

// `matches` counts the pairs of samples that are equal.
Stream stream_for(unsigned matches) {
  if (matches >= pair_count * 7 / 10) return Stream::sparse;
  if (matches >= pair_count / 12) return Stream::narrow;
  // Random bytes match about once.
  return matches >= 4 ? Stream::wide : Stream::noise;
}

// Chooses the modes of one vector of columns, from rows that are spread over the matrix.
template <typename Vector>
KERNEL void choose_modes(ByteMatrix& matrix, std::size_t first, std::uint8_t* modes) {
  Vector top;
  load(top, matrix.row(0) + first);
  Vector varies{};
  for (std::size_t row = 1; row < matrix.rows(); ++row) {
    Vector bytes;
    load(bytes, matrix.row(row) + first);
    varies |= bytes ^ top;
  }
  Vector values[sample_count];
  Vector differences[sample_count];
  for (std::size_t i = 0; i < sample_count; ++i) {
    // Even steps could fall in with the number of tuples on a page.
    const auto row = (i * 0x9E37 & 0xFFFF) * matrix.rows() >> 16;
    load(values[i], matrix.row(row) + first);
    load(differences[i], matrix.row(row - (row > 0 ? 1 : 0)) + first);
    differences[i] = values[i] - differences[i];
  }
  Vector equal_values{};
  Vector equal_differences{};
  for (std::size_t i = 0; i < sample_count; ++i) {
    for (std::size_t step = 1; step <= partner_count; ++step) {
      const auto other = (i + step) % sample_count;
      equal_values -= reinterpret_cast<Vector>(values[i] == values[other]);
      equal_differences -= reinterpret_cast<Vector>(differences[i] == differences[other]);
    }
  }
  for (std::size_t i = 0; i < sizeof(Vector); ++i) {
    const bool differs = equal_differences[i] > equal_values[i] + 3;
    const auto stream = stream_for(differs ? equal_differences[i] : equal_values[i]);
    modes[i] =
        varies[i] == 0 ? 0 : static_cast<std::uint8_t>(stream) | (differs ? differences_flag : 0);
  }
}

Stream stream_of(std::uint8_t mode) { return static_cast<Stream>(mode & ~differences_flag); }

// The columns of one vector that are not constant.
struct VaryingColumns {
  VaryingColumns(const std::uint8_t* modes, std::size_t width) {
    for (std::size_t i = 0; i < width; ++i) {
      if (modes[i] != 0) numbers[count++] = static_cast<std::uint8_t>(i);
      difference_mask[i] = (modes[i] & differences_flag) != 0 ? std::byte{0xFF} : std::byte{0};
    }
  }

  std::size_t count = 0;
  std::array<std::uint8_t, ByteMatrix::row_unit> numbers{};
  std::array<std::byte, ByteMatrix::row_unit> difference_mask{};
};

template <typename Vector>
KERNEL void put_all_columns(ByteMatrix& matrix, StreamWriter& streams) {
  const auto rows = matrix.rows();
  const auto padded_rows = base::round_up(rows, block_rows);
  thread_local base::Buffer scratch;
  scratch.truncate(0);
  auto* const columns = scratch.extend(padded_rows * sizeof(Vector)).data();
  for (std::size_t first = 0; first < matrix.columns(); first += sizeof(Vector)) {
    const auto width = std::min(sizeof(Vector), matrix.columns() - first);
    std::array<std::uint8_t, sizeof(Vector)> modes{};
    choose_modes<Vector>(matrix, first, modes.data());
    const VaryingColumns varying(modes.data(), width);
    Vector mask;
    load(mask, varying.difference_mask.data());
    Vector before{};
    for (std::size_t start = 0; start < rows && varying.count > 0; start += block_rows) {
      Block<Vector> block;
#pragma GCC unroll 16
      for (std::size_t i = 0; i < block_rows; ++i) {
        Vector bytes;
        load(bytes, matrix.row(start + i) + first);
        block.rows[i] = bytes - (before & mask);
        before = bytes;
      }
      transpose(block);
      for (std::size_t i = 0; i < varying.count; ++i) {
        const auto column = varying.numbers[i];
        std::memcpy(columns + column * padded_rows + start, column_in(block, column), block_rows);
      }
    }
    for (std::size_t i = 0; i < width; ++i) {
      base::put(streams[Stream::layout], modes[i]);
      if (modes[i] == 0) {
        streams[Stream::layout].append({matrix.row(0) + first + i, 1});
      } else {
        streams[stream_of(modes[i])].append({columns + i * padded_rows, rows});
      }
    }
  }
}

template <typename Vector>
KERNEL void get_all_columns(ByteMatrix& matrix, StreamReader& streams) {
  const auto rows = matrix.rows();
  for (std::size_t first = 0; first < matrix.columns(); first += sizeof(Vector)) {
    const auto width = std::min(sizeof(Vector), matrix.columns() - first);
    std::array<std::uint8_t, sizeof(Vector)> modes{};
    std::array<const std::byte*, sizeof(Vector)> columns{};
    Block<Vector> stored{};
    for (std::size_t i = 0; i < width; ++i) {
      modes[i] = streams[Stream::layout].get<std::uint8_t>();
      if (modes[i] == 0) {
        std::fill_n(column_in(stored, i), block_rows, streams[Stream::layout].take(1)[0]);
        continue;
      }
      const auto stream = stream_of(modes[i]);
      if (stream < Stream::sparse || stream > Stream::noise)
        base::throw_damaged("a frame of pages has a column of an unknown kind");
      columns[i] = streams[stream].take(rows).data();
    }
    const VaryingColumns varying(modes.data(), width);
    Vector mask;
    load(mask, varying.difference_mask.data());
    Vector before{};
    for (std::size_t start = 0; start < rows; start += block_rows) {
      for (std::size_t i = 0; i < varying.count; ++i) {
        const auto column = varying.numbers[i];
        if (rows - start >= block_rows) {
          std::memcpy(column_in(stored, column), columns[column] + start, block_rows);
        } else {
          std::memcpy(column_in(stored, column), columns[column] + start, rows - start);
        }
      }
      auto block = stored;
      transpose(block);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < block_rows; ++i) {
        before = block.rows[i] + (before & mask);
        std::memcpy(matrix.row(start + i) + first, &before, sizeof before);
      }
    }
  }
}

WITH_32_BYTE_VECTORS void put_with_32_bytes(ByteMatrix& matrix, StreamWriter& streams) {
  put_all_columns<Vector32>(matrix, streams);
}

WITH_32_BYTE_VECTORS void get_with_32_bytes(ByteMatrix& matrix, StreamReader& streams) {
  get_all_columns<Vector32>(matrix, streams);
}

}  // namespace

void ByteMatrix::reset(std::size_t rows, std::size_t columns) {
  assert(columns <= most_columns);
  rows_ = rows;
  columns_ = columns;
  stride_ = base::round_up(columns, row_unit);
  bytes_.truncate(0);
  bytes_.extend(base::round_up(rows, block_rows) * stride_ + row_unit);
}

VectorWidth widest_vectors() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return VectorWidth::bytes_32;
#endif
  return VectorWidth::bytes_16;
}

void put_columns(ByteMatrix& matrix, StreamWriter& streams, VectorWidth width) {
  assert(matrix.rows() > 0);
  if (width == VectorWidth::bytes_32) return put_with_32_bytes(matrix, streams);
  put_all_columns<Vector16>(matrix, streams);
}

void get_columns(ByteMatrix& matrix, StreamReader& streams, VectorWidth width) {
  if (width == VectorWidth::bytes_32) return get_with_32_bytes(matrix, streams);
  get_all_columns<Vector16>(matrix, streams);
}

}  // namespace barge::postgres

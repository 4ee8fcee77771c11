#pragma once

// Stores rows of bytes column by column, so that like bytes of tuples lie side by side.

#include "postgres/codec/streams.h"

namespace barge::postgres {

inline constexpr std::size_t most_columns = 160;

// Rows of equal length. The storage is reused from one `reset` to the next.
class ByteMatrix {
 public:
  // Rows are padded to a multiple of the widest vector, and come in blocks.
  static constexpr std::size_t row_unit = 32;
  static constexpr std::size_t block_rows = 16;

  // The content is undefined afterwards.
  void reset(std::size_t rows, std::size_t columns);

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  // A row has `stride` bytes of room, and is followed by at least `row_unit` more.
  std::size_t stride() const { return stride_; }
  std::byte* row(std::size_t index) { return bytes_.mutable_bytes().data() + index * stride_; }

 private:
  base::Buffer bytes_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t stride_ = 0;
};

// Both widths store the same bytes.
enum class VectorWidth : std::uint8_t { bytes_16, bytes_32 };
// The widest vectors that this processor has.
VectorWidth widest_vectors();

// The matrix must have a row. Its content is undefined afterwards.
void put_columns(ByteMatrix& matrix, StreamWriter& streams, VectorWidth width);
// Fills a matrix that has the same shape as the one given to `put_columns`. Throws `damaged`.
void get_columns(ByteMatrix& matrix, StreamReader& streams, VectorWidth width);

}  // namespace barge::postgres

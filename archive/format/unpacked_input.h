#pragma once

#include <exception>
#include <memory>

#include "base/stream.h"

struct archive;

namespace barge::archive {

// libarchive's reader, pulling its bytes from an Input.
class LibarchiveReader {
 public:
  // `enable` turns on the formats and filters that it should know.
  LibarchiveReader(base::Input& input, void (*enable)(::archive*));
  LibarchiveReader(const LibarchiveReader&) = delete;

  ::archive* get() const { return reader_.get(); }
  // Throws the input's own failure if it had one, and otherwise libarchive's as `damaged`.
  [[noreturn]] void fail() const;

 private:
  base::Input& input_;
  base::Buffer buffer_;
  base::MutableBytes space_;
  std::exception_ptr input_failure_;
  std::unique_ptr<::archive, int (*)(::archive*)> reader_;
};

// The bytes of `input` without their gzip, bzip2, xz, lz4 or zstd compression, if they have any.
// Reading to the end checks every checksum that the compression carries.
std::unique_ptr<base::Input> unpack(base::BufferedInput& input);

}  // namespace barge::archive

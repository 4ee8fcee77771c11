#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>

#include "base/bytes.h"
#include "base/file.h"
#include "tests/support/files.h"

namespace barge::testing {

// A letter for each page: 'c' if it is cached.
inline std::string cached_pages(const std::string& path) {
  const auto file = base::open_file(path, O_RDONLY);
  const auto size = fs::file_size(path);
  void* mapping = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  const auto page = static_cast<std::size_t>(::getpagesize());
  std::string pages((size + page - 1) / page, '\0');
  ::mincore(mapping, size, reinterpret_cast<unsigned char*>(pages.data()));
  ::munmap(mapping, size);
  for (auto& letter : pages) letter = (letter & 1) != 0 ? 'c' : '.';
  return pages;
}

inline void cache_only(const std::string& path, base::Extent range) {
  const auto file = base::open_file(path, O_RDONLY);
  ::fsync(file.get());
  ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_RANDOM);
  base::Buffer buffer;
  base::read_at(file.get(), buffer.extend(range.length), range.offset, path);
}

}  // namespace barge::testing

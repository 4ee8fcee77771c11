#include "base/page_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <optional>

namespace barge::base {
namespace {

const auto page_bytes = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));

// cachestat(2) came with Linux 6.5, after Debian 12's headers. It is ten times cheaper than
// mincore.
std::optional<std::uint64_t> count_cached_pages(int file, Extent range) {
  constexpr long cachestat = 451;
  static std::atomic<bool> exists = true;
  if (!exists.load(std::memory_order_relaxed)) return std::nullopt;
  struct {
    std::uint64_t cached, dirty, writeback, evicted, recently_evicted;
  } counts{};
  if (::syscall(cachestat, file, &range, &counts, 0) == 0) return counts.cached;
  if (errno == ENOSYS) exists = false;
  return std::nullopt;
}

std::optional<std::vector<Extent>> find_uncached_pages(int file, Extent range) {
  const auto pages = range.length / page_bytes;
  if (const auto cached = count_cached_pages(file, range)) {
    if (*cached == 0) return std::vector{range};
    if (*cached >= pages) return std::vector<Extent>();
  }
  // The mapping is never touched, so a file that is truncated meanwhile does no harm.
  std::vector<unsigned char> resident(pages);
  void* mapping =
      ::mmap(nullptr, range.length, PROT_READ, MAP_SHARED, file, static_cast<off_t>(range.offset));
  if (mapping == MAP_FAILED) return std::nullopt;
  const bool known = ::mincore(mapping, range.length, resident.data()) == 0;
  ::munmap(mapping, range.length);
  if (!known) return std::nullopt;

  std::vector<Extent> uncached;
  for (std::uint64_t page = 0; page < pages; ++page) {
    if ((resident[page] & 1U) != 0) continue;
    const auto offset = range.offset + page * page_bytes;
    if (uncached.empty() || uncached.back().end() != offset) uncached.push_back({offset, 0});
    uncached.back().length += page_bytes;
  }
  return uncached;
}

void advise(int file, Extent range, int advice) {
  ::posix_fadvise(file, static_cast<off_t>(range.offset), static_cast<off_t>(range.length), advice);
}

}  // namespace

CacheSurvey::CacheSurvey(int file, Extent range, uid_t owner) {
  static const uid_t self = ::geteuid();
  const auto start = range.offset / page_bytes * page_bytes;
  const Extent pages{start, round_up(range.end(), page_bytes) - start};
  auto missing = self == 0 || self == owner ? find_uncached_pages(file, pages) : std::nullopt;
  known_ = missing.has_value();
  missing_ = missing ? std::move(*missing) : std::vector{pages};
  none_cached_ = known_ && missing_.size() == 1 && missing_.front() == pages;
}

void CacheSurvey::request(int file) const {
  // Linux truncates a request to the device's largest transfer size, which is rarely below `step`.
  constexpr std::uint64_t step = 256 * kibibyte;
  for (const auto range : missing_) {
    for (auto offset = range.offset; offset < range.end(); offset += step) {
      advise(file, {offset, std::min(step, range.end() - offset)}, POSIX_FADV_WILLNEED);
    }
  }
}

void CacheSurvey::release(int file) const {
  if (!known_) return;
  for (const auto range : missing_) advise(file, range, POSIX_FADV_DONTNEED);
}

}  // namespace barge::base

#include "base/direct_writer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/direct_read.h"
#include "base/error.h"
#include "base/memory_budget.h"

namespace barge::base {
namespace {

constexpr std::size_t chunk_bytes = 512 * kibibyte;
constexpr std::size_t most_writes = 64;
// A write that makes a file longer waits for the disk. So the file is kept longer than its content.
constexpr std::uint64_t growth_bytes = 64 * mebibyte;

// A file that waits for its commit still has its chunks, so all writers count them together.
std::atomic<std::size_t> chunks_of_all_writers = 0;

// Destroying a context takes tens of milliseconds, so contexts are used again.
struct IdleContexts {
  std::mutex mutex;
  std::array<io_context_t, 64> contexts{};
  std::size_t count = 0;
};

IdleContexts& idle_contexts() {
  static IdleContexts idle;
  return idle;
}

io_context_t take_context() {
  auto& idle = idle_contexts();
  const std::lock_guard lock(idle.mutex);
  if (idle.count > 0) return idle.contexts.at(--idle.count);
  io_context_t made = nullptr;
  io_setup(most_writes, &made);
  return made;
}

}  // namespace

std::unique_ptr<DirectWriter> DirectWriter::open(int file, std::uint64_t size,
                                                 std::string description) {
  struct statfs system{};
  if (::fstatfs(file, &system) != 0 ||
      (system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC))
    return nullptr;
  auto direct = try_open_at(AT_FDCWD, path_of_descriptor(file).c_str(), O_WRONLY | O_DIRECT);
  auto* const context = direct ? take_context() : nullptr;
  if (context == nullptr) return nullptr;
  return std::make_unique<DirectWriter>(file, std::move(direct), context, size,
                                        std::move(description));
}

DirectWriter::DirectWriter(int file, Descriptor direct, io_context_t context, std::uint64_t size,
                           std::string description)
    : file_(file),
      direct_(std::move(direct)),
      context_(context),
      description_(std::move(description)),
      most_chunks_(std::clamp<std::size_t>(memory_share(MemoryUse::disk_writes) / chunk_bytes, 2,
                                           most_writes)),
      offset_(size),
      file_bytes_(size) {}

DirectWriter::~DirectWriter() {
  chunks_of_all_writers -= chunks_.size();
  std::array<io_event, most_writes> events{};
  while (in_flight_ > 0) {
    const int count = io_getevents(context_, 1, in_flight_, events.data(), nullptr);
    if (count < 0 && count != -EINTR) std::terminate();  // The kernel would read freed memory.
    in_flight_ -= std::max(count, 0);
  }
  auto& idle = idle_contexts();
  const std::lock_guard lock(idle.mutex);
  if (idle.count < idle.contexts.size()) {
    idle.contexts[idle.count++] = context_;
  } else {
    io_destroy(context_);
  }
}

void DirectWriter::write(Bytes bytes) {
  while (!bytes.empty()) {
    if (filling_ == nullptr) filling_ = &find_free_chunk();
    const auto count = std::min(bytes.size(), chunk_bytes - filled_bytes_);
    std::copy_n(bytes.data(), count, &filling_->space[filled_bytes_]);
    bytes = bytes.subspan(count);
    if ((filled_bytes_ += count) < chunk_bytes) return;
    collect(0);
    if (!submit(*filling_)) write_through_cache(filling_->space, offset_);
    offset_ += std::exchange(filled_bytes_, 0);
    filling_ = nullptr;
  }
}

DirectWriter::Chunk& DirectWriter::find_free_chunk() {
  const auto free = std::ranges::find(chunks_, false, &Chunk::is_in_flight);
  if (free != chunks_.end()) return *free;
  auto& added = chunks_.emplace_back();
  ++chunks_of_all_writers;
  const auto space = added.storage.extend(chunk_bytes + direct_alignment);
  added.space = space.subspan(-reinterpret_cast<std::uintptr_t>(space.data()) % direct_alignment,
                              chunk_bytes);
  return added;
}

// One chunk always stays free, to be filled next.
bool DirectWriter::submit(Chunk& chunk) {
  const bool may_add_chunk =
      chunks_.size() < most_chunks_ && chunks_of_all_writers < 2 * most_chunks_;
  if (static_cast<std::size_t>(in_flight_) + 1 == chunks_.size() && !may_add_chunk) return false;
  if (offset_ + chunk_bytes > file_bytes_) {
    if (::ftruncate(file_, static_cast<off_t>(offset_ + growth_bytes)) != 0) return false;
    file_bytes_ = offset_ + growth_bytes;
  }
  auto* request = &chunk.request;
  io_prep_pwrite(request, direct_.get(), chunk.space.data(), chunk_bytes,
                 static_cast<long long>(offset_));
  request->data = &chunk;
  chunk.offset = offset_;
  chunk.is_in_flight = io_submit(context_, 1, &request) == 1;
  in_flight_ += chunk.is_in_flight ? 1 : 0;
  return chunk.is_in_flight;
}

// A write that has failed is repeated through the cache, which reports the reason if it fails
// again.
void DirectWriter::collect(long least) {
  if (in_flight_ == 0) return;
  std::array<io_event, most_writes> events{};
  timespec no_wait{};
  const int count =
      io_getevents(context_, least, in_flight_, events.data(), least == 0 ? &no_wait : nullptr);
  if (count == -EINTR) return;
  if (count < 0) throw_system_error("write " + description_, -count);
  in_flight_ -= count;
  for (const auto& event : std::span(events).first(static_cast<std::size_t>(count))) {
    auto& chunk = *static_cast<Chunk*>(event.data);
    chunk.is_in_flight = false;
    if (event.res != chunk_bytes) write_through_cache(chunk.space, chunk.offset);
  }
}

void DirectWriter::write_through_cache(Bytes bytes, std::uint64_t offset) const try {
  write_at(file_, bytes, offset, "");
} catch (const Error& error) {
  throw_system_error("write " + description_, error.code());
}

void DirectWriter::finish() {
  while (in_flight_ > 0) collect(in_flight_);
  if (filling_ != nullptr) write_through_cache(filling_->space.first(filled_bytes_), offset_);
  if (::ftruncate(file_, static_cast<off_t>(offset_ + filled_bytes_)) != 0) {
    const int code = errno;
    throw_system_error("write " + description_, code);
  }
}

}  // namespace barge::base

#include "base/compression.h"

#include <fmt/core.h>
#include <zstd.h>

#include <memory>
#include <new>

#include "base/error.h"

namespace barge::base {
namespace {

template <typename Context>
auto own(Context* context, std::size_t (*destroy)(Context*)) {
  if (context == nullptr) throw std::bad_alloc();
  return std::unique_ptr<Context, decltype(destroy)>(context, destroy);
}

}  // namespace

void compress(Bytes content, int level, Buffer& frame, ContentChecksum checksum) {
  thread_local const auto context = own(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, static_cast<int>(checksum));
  // Repeated data in database pages is usually close together, so a hash table that fits in the L1
  // cache finds almost as many matches. The small table saves an eighth of the time and costs 0.4%
  // in size. Zero leaves the choice to zstd.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_hashLog, level == 1 ? 12 : 0);
  const auto start = frame.size();
  const auto space = frame.extend(ZSTD_compressBound(content.size()));
  const auto result =
      ZSTD_compress2(context.get(), space.data(), space.size(), content.data(), content.size());
  if (ZSTD_isError(result) != 0) {
    throw_failure(fmt::format("cannot compress: {}", ZSTD_getErrorName(result)));
  }
  frame.truncate(start + result);
}

Buffer decompress(Bytes frame, std::size_t content_bytes) {
  thread_local const auto context = own(ZSTD_createDCtx(), ZSTD_freeDCtx);
  Buffer content;
  const auto space = content.extend(content_bytes);
  const auto result =
      ZSTD_decompressDCtx(context.get(), space.data(), space.size(), frame.data(), frame.size());
  if (ZSTD_isError(result) != 0) {
    throw_damaged(fmt::format("a frame does not decompress: {}", ZSTD_getErrorName(result)));
  }
  if (result != content_bytes) throw_damaged("a frame holds less than its header says");
  return content;
}

}  // namespace barge::base

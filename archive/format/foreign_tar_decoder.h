#pragma once

#include <memory>
#include <optional>

#include "archive/format/damage.h"
#include "archive/format/unpacked_input.h"
#include "archive/tree/batch.h"
#include "base/stream.h"

namespace barge::archive {

// Reads the tar archives of other tools, compressed or not, through libarchive. It ends without an
// error only if the end of the archive is there and every checksum has passed. Such checksums may
// come long after the content that they cover.
class ForeignTarDecoder : public BatchSource {
 public:
  explicit ForeignTarDecoder(base::BufferedInput& input);
  ~ForeignTarDecoder() override;

  std::unique_ptr<Job> next() override;

 private:
  class Stream;

  void fill(Batch& batch);
  bool read_header();
  void read_block();
  void read_to_end();
  [[noreturn]] void rethrow(const base::Error& error) const;

  base::BufferedInput& input_;
  DamageLocator locator_;
  std::unique_ptr<Stream> stream_;
  std::optional<LibarchiveReader> tar_;
  bool ended_ = false;
  // Held back so that the entries before it are still written.
  std::optional<base::Error> failure_;

  // The entry that is being read, and what is left of libarchive's last block of it.
  std::shared_ptr<const Entry> entry_;
  bool has_piece_ = false;
  base::Bytes block_;
  std::uint64_t block_offset_ = 0;
};

}  // namespace barge::archive

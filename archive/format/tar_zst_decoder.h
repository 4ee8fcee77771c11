#pragma once

#include <memory>
#include <optional>

#include "archive/format/damage.h"
#include "archive/format/frames.h"
#include "archive/tree/batch.h"
#include "archive/tree/losses.h"
#include "archive/tree/selection.h"
#include "base/spill_file.h"
#include "base/stream.h"

namespace barge::archive {

// Reads barge's own archive format, decompressing in parallel. Every batch that it returns has
// valid checksums, and decoding ends without an error only if the archive is complete.
//
// Given a selection and a seekable input, the decoder reads only the frames that the index lists
// for the selected paths. These frames may hold other entries too.
class TarZstDecoder : public BatchSource {
 public:
  // With `losses`, damaged frames are skipped. Lost bytes of a file are replaced with the filler.
  TarZstDecoder(base::BufferedInput& input, const Selection& selection, Losses* losses = nullptr);

  std::unique_ptr<Job> next() override;

 private:
  class FrameJob;

  // These run in `next`.
  void select_frames(const Selection& selection);
  bool seek_to_selected_frame();
  void read_frame(FrameJob& job);
  void read_index_and_end(FrameJob& job);
  void find_next_frame(FrameJob& job);

  // These run in the jobs' `finish`.
  Batch assemble(FrameJob& job);
  void add_pieces(base::Bytes data, bool first, Batch& batch);
  void check_end(const FrameJob& job) const;
  Batch salvage(FrameJob& job);
  void fill_open_file(std::uint64_t end, Batch& batch);

  base::BufferedInput& input_;
  Losses* losses_;
  // Entries after this path are lost, and no later entry has come yet.
  std::optional<std::string> lost_after_;
  DamageLocator locator_;
  base::SpillFile selected_offsets_;
  std::optional<base::SpillFile::Reader> selected_;
  std::uint64_t next_number_ = 0;
  bool ended_ = false;

  // The file whose content continues in the next frame.
  std::shared_ptr<const Entry> open_entry_;
  std::optional<ContentCursor> cursor_;
  std::uint64_t expected_number_ = 0;
  // Frames were skipped, so the next frame may continue a file whose start was not seen.
  bool is_after_gap_ = false;
  EndMark totals_;
  std::uint64_t index_digest_ = 0;
};

}  // namespace barge::archive

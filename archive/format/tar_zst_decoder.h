#pragma once

#include <memory>
#include <optional>

#include "archive/format/damage.h"
#include "archive/format/frames.h"
#include "archive/tree/batch.h"
#include "archive/tree/selection.h"
#include "base/spill_file.h"
#include "base/stream.h"

namespace barge::archive {

// Reads barge's own archive, decompressing in parallel. Every batch that it gives has passed its
// checksums, and it ends without an error only if the whole archive is there.
//
// Given a selection and an input that can seek, it reads only the frames that the index names for
// it. Those may hold other entries too.
class TarZstDecoder : public BatchSource {
 public:
  TarZstDecoder(base::BufferedInput& input, const Selection& selection);

  std::unique_ptr<Job> next() override;

 private:
  class FrameJob;

  // These run in `next`.
  void select_frames(const Selection& selection);
  bool seek_to_selected_frame();
  void read_frame(FrameJob& job);
  void read_index_and_end(FrameJob& job);

  // These run in the jobs' `finish`.
  Batch assemble(FrameJob& job);
  void add_pieces(base::Bytes data, bool first, Batch& batch);
  void check_end(const FrameJob& job) const;

  base::BufferedInput& input_;
  DamageLocator locator_;
  base::SpillFile selected_offsets_;
  std::optional<base::SpillFile::Reader> selected_;
  std::uint64_t next_number_ = 0;
  bool ended_ = false;

  // The file whose content goes on in the next frame.
  std::shared_ptr<const Entry> open_entry_;
  std::optional<ContentCursor> cursor_;
  std::uint64_t expected_number_ = 0;
  // Frames were left out, so one may go on with a file whose start was not seen.
  bool passing_over_ = false;
  EndMark totals_;
  std::uint64_t index_digest_ = 0;
};

}  // namespace barge::archive

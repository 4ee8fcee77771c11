#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "archive/tree/batch.h"
#include "archive/tree/first_names.h"
#include "archive/tree/open_queue.h"
#include "archive/tree/read_job.h"
#include "archive/tree/read_options.h"
#include "archive/tree/transfer.h"

namespace barge::archive {

// Reads trees into batches, in path order. The same trees always give the same batches.
//
// A file that changes or vanishes during the read causes a warning, and is still delivered with the
// size that its entry states. Any other failure to read throws.
class TreeReader : public BatchSource {
 public:
  TreeReader(ReadOptions options, const engine::Context& context);

  // How many jobs the descriptor limit allows. Do not run the transfer with more jobs than this.
  unsigned jobs() const { return window_.jobs; }

  std::unique_ptr<Job> next() override;
  void finish() override;

 private:
  // How far the reader runs ahead.
  struct Window {
    unsigned jobs;
    std::size_t batches;
    std::size_t groups;
    std::size_t group_size;
    std::size_t reads_per_batch;
  };
  static Window fit_window(unsigned jobs, std::size_t descriptors);
  std::unique_ptr<ReadJob> plan_batch();
  bool start_entry();
  void link_to_first_name(OpenedEntry& opened);

  ReadOptions options_;
  base::Events& events_;
  Window window_;
  // These threads wait for the disk, so that the jobs do not have to.
  engine::IoPool workers_;
  OpenQueue queue_;
  FirstNames first_names_;
  // The entry that is being cut into pieces.
  OpenedEntry current_;
  // The extents of this entry are the changed ranges of `current_`, if the ranges are known.
  Entry changed_part_;
  std::optional<ContentCursor> cursor_;
  Change change_ = Change::replace;
  bool at_first_piece_ = true;
  std::deque<std::unique_ptr<ReadJob>> planned_;
};

}  // namespace barge::archive

#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <map>
#include "repository/snapshot/read_ahead.h"
#include "repository/snapshot/run.h"
#include "repository/snapshot/snapshot.h"

namespace barge::repository {

// Reads a section's index in order, holding one piece in memory. A call that throws has skipped the
// unreadable piece, and the next call continues at the first entry after that piece. One thread at
// a time.
class IndexReader {
 public:
  using PieceFilter = std::function<bool(const IndexPiece&)>;
  using PieceVisitor = std::function<void(const IndexPiece&, base::Bytes content)>;

  // `on_read` is called for each piece that was read intact. Give `workers` only if every piece is
  // wanted: they fetch the next index object ahead. The references must outlive the reader and the
  // workers.
  IndexReader(const Repository& repository, const Section& section, PieceVisitor on_read = {},
              engine::IoPool* workers = nullptr);

  // Returns null at the end. Pieces that are not `wanted` are not fetched, and their entries are
  // skipped.
  std::shared_ptr<const archive::Entry> next_entry(const PieceFilter& wanted = {});
  // Returns what remains of the last entry's next run. The caller consumes the run with Run::take.
  // Returns null after the entry's last run.
  Run* run();
  // Call this after `run` has thrown. If the next piece has more runs of the file `path`, `run`
  // goes on with those.
  void resume_runs_of(const archive::RelativePath& path);

  // Starts again at the first entry.
  void rewind();

  // Returns the piece that was fetched last, or whose fetch failed.
  const IndexPiece& piece() const { return section_.pieces.at(next_piece_ - 1); }

 private:
  // Returns false at the end.
  bool read_item(const PieceFilter& wanted);
  // Requests the piece with this number and the pieces that follow it in its object.
  void expect_from(std::size_t number);
  void expect_next_object();

  const Section& section_;
  PieceVisitor on_read_;
  ReadAhead frames_;
  std::size_t next_piece_ = 0;
  // How many pieces in a row have been wanted.
  std::size_t streak_ = 0;
  std::map<ObjectId, base::Extent> expected_;
  bool reads_ahead_;
  // The objects of the pieces before this one have been requested.
  std::size_t scanned_to_ = 0;
  std::size_t first_of_next_object_ = 0;
  base::Buffer content_;
  base::FieldReader unread_{{}};
  std::optional<IndexItem> item_;
  // Nothing was skipped since the last entry, so the next run belongs to that entry.
  bool follows_entry_ = false;
};

}  // namespace barge::repository

#include "mount/fill.h"

#include "archive/tree/losses.h"
#include "archive/tree/transfer.h"
#include "base/error.h"
#include "repository/snapshot/snapshot_reader.h"

namespace barge::mount {
namespace {

Ranges holes_of(const archive::Entry& entry) {
  Ranges holes(Range(0, entry.size));
  for (archive::ContentCursor content(entry); content.remaining_bytes() > 0;) {
    const auto extent = content.take(entry.size);
    holes -= Range(extent.offset, extent.end());
  }
  return holes;
}

class FillSink : public archive::BatchSink {
 public:
  FillSink(Overlay& overlay, const PageSource& source, const archive::Losses& losses)
      : overlay_(overlay), source_(source), losses_(losses) {}

  std::unique_ptr<Job> accept(archive::Batch batch) override {
    source_.give_way();
    return std::make_unique<StoreJob>(*this, std::move(batch));
  }

  // Returns null if nothing is to be stored for the entry.
  std::unique_ptr<LazyFiles::File> open(const archive::Entry& entry) const {
    auto file = overlay_.lazy_files().open(
        std::string(overlay_.backup_files().path_in_mount(entry.path.text())));
    return file && !file->is_complete() ? std::move(file) : nullptr;
  }

 private:
  class StoreJob : public Job {
   public:
    StoreJob(const FillSink& sink, archive::Batch batch) : sink_(sink), batch_(std::move(batch)) {}
    void process() override { sink_.store(batch_); }

   private:
    const FillSink& sink_;
    archive::Batch batch_;
  };

  // The reader has added a batch's losses before the batch gets here.
  void store(const archive::Batch& batch) const {
    const auto losses = losses_.list();
    for (const auto& piece : batch.pieces) {
      const auto file = open(*piece.entry);
      if (!file) continue;
      if (piece.first && piece.entry->extents) file->supply_holes(holes_of(*piece.entry));
      Ranges intact(Range(piece.offset, piece.offset + piece.data.size()));
      for (const auto& loss : losses)
        if (loss.path == piece.entry->path.text())
          intact -= Range(loss.range.offset, loss.range.end());
      if (piece.entry->size == 0) file->supply(0, {});
      for (const auto& range : intact) {
        file->supply(range.lower(),
                     piece.data.subspan(range.lower() - piece.offset, boost::icl::length(range)));
      }
    }
  }

  Overlay& overlay_;
  const PageSource& source_;
  const archive::Losses& losses_;
};

}  // namespace

void fill(Overlay& overlay, PageSource& source, const engine::Context& context) {
  const auto view = source.view();
  archive::Losses losses;
  FillSink sink(overlay, source, losses);
  repository::SnapshotReader reader(source.repository(), view->snapshot(),
                                    {overlay.backup_files().section()});
  reader.skip_if([&](const archive::Entry& entry) { return !sink.open(entry); });
  reader.salvage_into(&losses);
  archive::transfer(reader, sink, context);
  if (overlay.lazy_files().is_complete()) return;
  const auto lost = losses.list();
  const auto causes = losses.causes();
  throw repository::DamageFound(
      causes.empty() ? "" : *causes.begin(),
      "the backup is damaged: " + (lost.empty() ? "its index lacks files" : describe(lost.front())),
      "run 'barge repair', or drop what is damaged");
}

}  // namespace barge::mount

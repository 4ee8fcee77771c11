#include "repository/snapshot/snapshot_writer.h"

#include <fmt/core.h>

#include <cassert>

#include "base/environment.h"
#include "base/file.h"
#include "repository/snapshot/checkpoints.h"
#include "repository/snapshot/comparison.h"
#include "repository/snapshot/index_sorter.h"
#include "repository/snapshot/index_writer.h"

namespace barge::repository {
namespace {

// An id looks like "20260301-130509-5f3a9c". The time is in UTC.
std::string new_backup_id(base::Time now) {
  auto id = base::format_utc(now).substr(0, 19);
  std::erase_if(id, [](char letter) { return letter == '-' || letter == ':'; });
  id[8] = '-';
  return id + '-' + base::random_hex().substr(0, 6);
}

Backup begin_backup(const std::optional<Backup>& original) {
  if (original) {
    return {.id = original->id,
            .started = original->started,
            .finished = original->finished,
            .host = original->host,
            .origin = original->origin,
            .is_pinned = original->is_pinned,
            .pin_origin = original->pin_origin};
  }
  const auto now = base::now();
  return {.id = new_backup_id(now), .started = now, .host = base::host_name()};
}

// The part of a journal's state that the snapshots themselves cannot give back.
JournalState essence_of(const JournalState& state) {
  JournalState essence{.horizons = state.horizons,
                       .adoptions = state.adoptions,
                       .removed_branches = state.removed_branches};
  for (const auto& backup : state.backups)
    if (backup.is_pinned || &backup == &state.backups.back())
      essence.backups.push_back(
          {.id = backup.id, .is_pinned = backup.is_pinned, .pin_origin = backup.pin_origin});
  return essence;
}

// A piece of a batch that is waiting to be added to the index.
struct Step {
  archive::Piece piece;
  ParentContent parent;
  std::vector<DraftRun> runs;
};

}  // namespace

// `accept` uses only the comparison, a job's `place` only the planner, and its `commit` only the
// writers. So the three can run at the same time.
class SnapshotWriter::Work {
 public:
  class StoreJob;

  Work(const Repository& repository, SnapshotOptions options, const engine::Context& context)
      : backup_(begin_backup(options.original)),
        id_(backup_.id),
        events_(context.events),
        revision_(std::move(options.revision)),
        journal_(options.journal != nullptr ? *options.journal : Journal(repository)),
        uploads_(repository, options.reserve_bytes, context.events.progress()),
        checkpoints_(uploads_, journal_.backups().empty() ? 0 : journal_.backups().back().number,
                     options.original ? new_backup_id(base::now()) : id_),
        reusable_(repository, journal_, checkpoints_.load()),
        comparison_(reusable_),
        snapshot_{.lineage = std::move(options.lineage), .key_number = repository.key_number()},
        planner_(repository, options.pack_bytes),
        packs_(uploads_, snapshot_.packs),
        index_(uploads_, snapshot_, [this](base::Bytes content) { return share(content); }) {}

  const std::string& id() const { return id_; }
  const Journal& journal() const { return journal_; }

  ReusableObjects& reusable() { return reusable_; }
  void watch_differences(DifferenceWatcher watch) { watch_ = std::move(watch); }

  void begin_section(const std::string& name, IndexOrder order) {
    assert(snapshot_.find(name) == nullptr);
    end_section();
    snapshot_.sections.push_back({name});
    comparison_.begin_section(name);
    if (order == IndexOrder::by_path) sorter_.emplace();
  }

  Backup publish(Record details) {
    end_section();
    index_.close();
    snapshot_.refresh_bytes = reusable_.refresh().next_allowance(snapshot_.packs);

    for (const auto& section : snapshot_.sections) {
      backup_.files += section.files;
      backup_.bytes += section.bytes;
    }
    if (backup_.finished == base::Time()) backup_.finished = base::now();
    backup_.stored_bytes = uploads_.stored_bytes();
    backup_.details = std::move(details);
    backup_.key_number = snapshot_.key_number;
    snapshot_.backup = base::to_record(backup_);
    snapshot_.journal = base::to_record(essence_of(journal_.state()));
    if (revision_) {
      store_revision(uploads_, journal_, id_, std::move(snapshot_), *revision_);
    } else {
      auto object = begin_snapshot(uploads_.repository(), id_, snapshot_name(id_));
      const auto start_bytes = object.size();
      uploads_.put(std::move(object), snapshot_.encode().bytes());
      uploads_.wait();
      backup_.stored_bytes = uploads_.stored_bytes() + start_bytes;
      backup_ = journal_.publish(backup_, snapshot_.objects(id_));
    }
    checkpoints_.remove_all();
    report_damage();
    return backup_;
  }

 private:
  // Each section has its own packs, because the blocks of different sections have different
  // lifetimes.
  void end_section() {
    require_complete_content(!content_ || content_->remaining_bytes() == 0);
    if (sorter_) sorter_->write_to(index_);
    sorter_.reset();
    index_.end_section();
    planner_.close();
    packs_.close();
  }

  const IndexPiece* share(base::Bytes content) {
    const auto* const piece = reusable_.find_piece(content);
    if (piece != nullptr) snapshot_.indexes[piece->object] = reusable_.size_of_index(piece->object);
    return piece;
  }

  // A restore could not write a file whose runs do not cover its content.
  void require_complete_content(bool is_complete) const {
    if (is_complete) return;
    base::throw_failure(fmt::format("cannot store {}: its content does not match its size",
                                    base::quote(entry_->path.text())));
  }

  void add_entry(std::shared_ptr<const archive::Entry> entry) {
    require_complete_content(!content_ || content_->remaining_bytes() == 0);
    entry_ = std::move(entry);
    content_.emplace(*entry_);
    sorter_ ? sorter_->add(*entry_) : index_.add(entry_);
  }

  void add_run(const Run& run) {
    require_complete_content(content_ && content_->take(run.range.length) == run.range);
    sorter_ ? sorter_->add(run) : index_.add(run);
    if (!run.place) return;
    const auto pack = run.place->pack;
    auto use = snapshot_.packs.find(pack);
    if (use == snapshot_.packs.end())
      use = snapshot_.packs.emplace(pack, *reusable_.find_pack(pack)).first;
    use->second.live_bytes += run.range.length;
  }

  void close_full_pack() {
    packs_.close();
    if (sorter_ || !checkpoints_.is_due()) return;
    auto draft = index_.store_draft();
    index_.close();
    auto partial = snapshot_;
    if (draft) partial.sections.back().pieces.push_back(std::move(*draft));
    checkpoints_.save(partial);
  }

  // Damage is recorded only after publishing, because this backup may use intact parts of the
  // damaged objects.
  void report_damage() {
    if (const auto failure = reusable_.read_failure(); !failure.empty())
      events_.note(failure + "; so less data of the previous backup was reused");
    const auto findings = reusable_.findings();
    if (findings.damaged_objects.empty()) return;
    const auto message = fmt::format(
        "the object {} of the previous backup is damaged, so its content was stored again",
        base::quote(findings.damaged_objects.front()));
    try {
      journal_.record(findings);
      events_.note(message);
    } catch (const base::Error&) {
      events_.warn(message, "run 'barge verify'");
    }
  }

  Backup backup_;
  std::string id_;
  base::Events& events_;
  std::optional<Revision> revision_;
  Journal journal_;
  Uploads uploads_;
  Checkpoints checkpoints_;
  ReusableObjects reusable_;
  Comparison comparison_;
  Snapshot snapshot_;
  PackPlanner planner_;
  PackWriter packs_;
  IndexWriter index_;
  std::optional<IndexSorter> sorter_;
  DifferenceWatcher watch_;
  // The last entry in the index, and what its runs have yet to cover.
  std::shared_ptr<const archive::Entry> entry_;
  std::optional<archive::ContentCursor> content_;
};

class SnapshotWriter::Work::StoreJob : public Job {
 public:
  StoreJob(Work& work, archive::Batch batch) : work_(work), storage_(std::move(batch.storage)) {
    steps_.reserve(batch.pieces.size());
    for (auto& piece : batch.pieces) {
      auto& step = steps_.emplace_back(Step{std::move(piece)});
      step.parent = work.comparison_.compare(step.piece);
    }
  }

  void process() override {
    BlockDeduplicator deduplicator(work_.reusable_.repository().hash_seed(), work_.watch_);
    for (auto& [piece, parent, runs] : steps_) {
      runs = std::move(parent.kept_before);
      deduplicator.add(piece, parent.blocks, runs);
      runs.insert(runs.end(), parent.kept_after.begin(), parent.kept_after.end());
    }
    storage_ = {};
    unplaced_ = std::move(deduplicator).frames();
  }

  void place() override {
    for (auto& frame : unplaced_) frames_.push_back(work_.planner_.place(std::move(frame)));
    pack_end_ = work_.planner_.close_if_full(work_.uploads_.advise_pack_bytes());
  }

  void seal() override {
    for (auto& frame : frames_) frame.seal();
  }

  void commit() override {
    for (const auto& frame : frames_) work_.packs_.add(frame);
    // Other cores have made the entries and the runs, and waiting for each in turn is slow.
    for (const auto& step : steps_) {
      const auto entry = std::as_bytes(std::span(step.piece.entry.get(), 1));
      for (std::size_t at = 0; at < entry.size(); at += 64) __builtin_prefetch(&entry[at]);
      __builtin_prefetch(step.runs.data());
    }
    for (const auto& step : steps_) __builtin_prefetch(step.piece.entry->path.text().data());
    for (auto& step : steps_) {
      if (step.piece.first) work_.add_entry(std::move(step.piece.entry));
      for (auto& [run, frame] : step.runs) {
        if (frame && run.place) {
          const auto& start = frames_[*frame].place;
          run.place = {start.pack, start.frame, run.place->offset,
                       start.number + run.place->number};
        }
        work_.add_run(run);
      }
    }
    if (pack_end_ == PackEnd::early) work_.packs_.close();
    if (pack_end_ == PackEnd::full) work_.close_full_pack();
  }

 private:
  Work& work_;
  base::Buffer storage_;
  std::vector<Step> steps_;
  std::vector<BlockFrame> unplaced_;
  std::vector<PlacedFrame> frames_;
  PackEnd pack_end_ = PackEnd::none;
};

SnapshotWriter::SnapshotWriter(const Repository& repository, SnapshotOptions options,
                               const engine::Context& context) {
  repository.require_current_key();
  repository.exclude_format_1_readers();
  work_ = std::make_unique<Work>(repository, std::move(options), context);
}

SnapshotWriter::~SnapshotWriter() = default;

const std::string& SnapshotWriter::id() const { return work_->id(); }

const Journal& SnapshotWriter::journal() const { return work_->journal(); }

ReusableObjects& SnapshotWriter::reusable() { return work_->reusable(); }

void SnapshotWriter::begin_section(const std::string& name, IndexOrder order) {
  work_->begin_section(name, order);
}

void SnapshotWriter::watch_differences(DifferenceWatcher watch) {
  work_->watch_differences(std::move(watch));
}

std::unique_ptr<archive::BatchSink::Job> SnapshotWriter::accept(archive::Batch batch) {
  return std::make_unique<Work::StoreJob>(*work_, std::move(batch));
}

Backup SnapshotWriter::publish(Record details) { return work_->publish(std::move(details)); }

}  // namespace barge::repository

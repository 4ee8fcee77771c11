#include "repository/snapshot/snapshot_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "base/memory_budget.h"
#include "repository/snapshot/fill_job.h"
#include "repository/snapshot/index_reader.h"

namespace barge::repository {
namespace {

// If most of a frame is dead, a batch has to fetch far more than its own size.
constexpr std::uint64_t fetched_bytes_per_batch = 4 * base::mebibyte;

// How far the plan runs ahead of the jobs. Each request starts when it is planned, so a link gets
// as many at once as its delay and its rate call for.
struct Lead {
  explicit Lead(base::MemoryUse use)
      : fetched_bytes(base::memory_share(use)),
        weight(fetched_bytes * (use == base::MemoryUse::requests ? 12 : 3)),
        requests(base::affordable_requests(use)),
        window_bytes(std::max(base::memory_share(base::MemoryUse::packs), fetched_bytes / 2)) {}

  std::uint64_t fetched_bytes;
  // The planned batches take no memory for their content, which may be many times what is fetched.
  // An entry counts as `entry_weight`.
  std::uint64_t weight;
  unsigned requests;
  std::uint64_t window_bytes;

  static constexpr std::uint64_t entry_weight = 16 * base::kibibyte;
};

}  // namespace

class SnapshotReader::Planner {
 public:
  Planner(const Repository& repository, const Snapshot& snapshot,
          const std::vector<std::string>& sections, const archive::Selection* selection,
          Content content)
      : repository_(repository),
        selection_(selection != nullptr && !selection->is_everything() ? selection : nullptr),
        reads_content_(content == Content::read),
        is_far_(repository.store().is_far()),
        lead_(is_far_ ? base::MemoryUse::requests : base::MemoryUse::disk_reads),
        workers_(lead_.requests),
        packs_(repository, lead_.window_bytes, &workers_) {
    for (const auto& section : snapshot.sections) {
      if (std::ranges::count(sections, section.name) > 0) sections_.push_back(&section);
    }
    for (const auto& [pack, use] : snapshot.packs) unplanned_bytes_[pack] = use.live_bytes;
  }

  void skip_if(std::function<bool(const archive::Entry&)> is_unwanted) {
    is_unwanted_ = std::move(is_unwanted);
  }

  void salvage_into(archive::Losses* losses) { losses_ = losses; }
  void read_for_copy(archive::ChangeFinder find_changes) {
    is_copy_ = true;
    find_changes_ = std::move(find_changes);
  }

  std::unique_ptr<Job> next() {
    try {
      while (!failure_ && !sections_.empty() && !has_planned_enough()) plan_batch();
    } catch (const base::Error&) {
      failure_ = std::current_exception();  // The batches before the failure are still returned.
    }
    if (planned_.empty() && failure_) std::rethrow_exception(failure_);
    if (planned_.empty()) return nullptr;
    auto job = std::move(planned_.front().job);
    planned_.pop_front();
    return job;
  }

 private:
  using Frames = std::map<std::pair<ObjectId, std::uint64_t>, std::weak_ptr<SharedFrame>>;
  struct Planned {
    std::unique_ptr<FillJob> job;
    std::uint64_t requested_before;
    std::uint64_t weight_before;
  };

  bool has_planned_enough() const {
    return !planned_.empty() &&
           (weight_ - planned_.front().weight_before >= lead_.weight ||
            packs_.requested_bytes() - planned_.front().requested_before >= lead_.fetched_bytes);
  }

  // Files are cut as a TreeReader cuts them.
  void plan_batch() {
    auto job = std::make_unique<FillJob>(losses_);
    frames_before_ = std::exchange(frames_, {});
    const auto requested_before = packs_.requested_bytes();
    const auto weight_before = weight_;
    while (packs_.requested_bytes() - requested_before < fetched_bytes_per_batch &&
           (content_ || start_entry())) {
      auto after = *content_;
      const auto range = after.take(archive::batch_bytes);
      if (!job->has_room_for(range.length +
                             (at_first_piece_ ? archive::overhead_bytes(*entry_) : 0)))
        break;
      const bool last = after.remaining_bytes() == 0;
      weight_ += std::max(range.length, Lead::entry_weight);
      job->add_piece({entry_,
                      range.offset,
                      {},
                      at_first_piece_,
                      last,
                      changed_part_.extents ? archive::Change::patch : archive::Change::replace},
                     range.length);
      add_runs(range, *job);
      at_first_piece_ = last;
      content_ = last ? std::nullopt : std::optional(after);
    }
    if (!job->empty()) planned_.push_back({std::move(job), requested_before, weight_before});
  }

  void skip_lost_piece(const base::Error& error) {
    tolerate_damage(error, losses_);
    const auto& piece = index_->piece();
    // A piece in the middle of a large file holds no entry.
    if (!content_ || piece.highest != entry_->path)
      losses_->add_entries(piece.lowest.text(), piece.highest.text());
  }

  std::shared_ptr<const archive::Entry> next_entry() {
    while (true) {
      try {
        return index_->next_entry([this](const IndexPiece& piece) {
          return selection_ == nullptr || selection_->overlaps(piece.lowest, piece.highest);
        });
      } catch (const base::Error& error) {
        skip_lost_piece(error);
      }
    }
  }

  Run* next_run() {
    while (true) {
      try {
        return index_ ? index_->run() : nullptr;
      } catch (const base::Error& error) {
        skip_lost_piece(error);
        index_->resume_runs_of(entry_->path);
      }
    }
  }

  // Returns false at the end of each section.
  bool start_entry() {
    if (!index_)
      index_.emplace(repository_, *sections_.front(), nullptr,
                     is_far_ && selection_ == nullptr ? &workers_ : nullptr);
    do {
      entry_ = next_entry();
    } while (entry_ && ((selection_ != nullptr && !selection_->contains(entry_->path)) ||
                        (is_unwanted_ && is_unwanted_(*entry_)) ||
                        (losses_ != nullptr && losses_->add_if_link_to_lost(*entry_))));
    if (!entry_) {
      index_.reset();
      sections_.pop_front();
      return false;
    }
    static const archive::Entry without_content;
    changed_part_.extents =
        find_changes_ && entry_->size > 0 ? find_changes_(*entry_) : std::nullopt;
    content_.emplace(!reads_content_         ? without_content
                     : changed_part_.extents ? changed_part_
                                             : *entry_);
    return true;
  }

  void add_runs(base::Extent range, FillJob& job) {
    for (auto offset = range.offset; offset < range.end();) {
      auto* const rest = next_run();
      if (changed_part_.extents && rest != nullptr && rest->range.offset < offset) {
        rest->take(offset - rest->range.offset);
        continue;
      }
      if (losses_ != nullptr && (rest == nullptr || rest->range.offset > offset)) {
        const auto end = rest != nullptr ? std::min(rest->range.offset, range.end()) : range.end();
        job.add_lost({offset, end - offset});
        offset = end;
        continue;
      }
      if (rest == nullptr || rest->range.offset != offset)
        base::throw_damaged("the index lacks a part of " + base::quote(entry_->path.text()));
      const auto run = rest->take(range.end() - offset);
      job.add_run(run, run.place ? frame_at(*run.place) : nullptr);
      if (run.place && (unplanned_bytes_[run.place->pack] -= run.range.length) == 0)
        packs_.release(pack_name(run.place->pack));
      if (is_copy_ && run.place) job.add_origin({run.range, run.tag()});
      offset = run.range.end();
    }
  }

  // A frame holds blocks that were written in one batch, so only neighbouring batches share a
  // frame.
  std::shared_ptr<SharedFrame> frame_at(const BlockPlace& place) {
    const std::pair key(place.pack, place.frame.offset);
    auto& shared = frames_[key];
    auto frame = shared.lock();
    if (frame) return frame;
    if (const auto known = frames_before_.find(key); known != frames_before_.end())
      frame = known->second.lock();
    // A reader of everything that needs the start of a pack nearly always needs what follows.
    if (!frame && place.frame.offset == 0 && selection_ == nullptr && !changed_part_.extents)
      packs_.expect(pack_name(place.pack),
                    {0, std::max(place.frame.length, std::min(ReadAhead::largest_window_bytes,
                                                              lead_.window_bytes / 16))});
    if (!frame)
      frame = std::make_shared<SharedFrame>(packs_.fetch(pack_name(place.pack), place.frame));
    shared = frame;
    return frame;
  }

  const Repository& repository_;
  const archive::Selection* selection_;
  std::function<bool(const archive::Entry&)> is_unwanted_;
  bool reads_content_;
  bool is_copy_ = false;
  archive::ChangeFinder find_changes_;
  archive::Losses* losses_ = nullptr;
  bool is_far_;
  Lead lead_;
  engine::IoPool workers_;
  ReadAhead packs_;
  // How much content of each pack the snapshot uses beyond the planned batches.
  std::map<ObjectId, std::uint64_t> unplanned_bytes_;
  // The current section comes first.
  std::deque<const Section*> sections_;
  std::optional<IndexReader> index_;
  // The entry that is being cut into pieces.
  std::shared_ptr<const archive::Entry> entry_;
  // The extents of this entry are the ranges of `entry_` to fetch, unless all of it is fetched.
  archive::Entry changed_part_;
  std::optional<archive::ContentCursor> content_;
  bool at_first_piece_ = true;
  // The frames of the batch that is being planned, and of the previous batch.
  Frames frames_;
  Frames frames_before_;
  std::deque<Planned> planned_;
  std::uint64_t weight_ = 0;
  std::exception_ptr failure_;
};

SnapshotReader::SnapshotReader(const Repository& repository, const Snapshot& snapshot,
                               const std::vector<std::string>& sections,
                               const archive::Selection* selection, Content content)
    : planner_(std::make_unique<Planner>(repository, snapshot, sections, selection, content)) {}

SnapshotReader::~SnapshotReader() = default;

void SnapshotReader::skip_if(std::function<bool(const archive::Entry&)> is_unwanted) {
  planner_->skip_if(std::move(is_unwanted));
}

void SnapshotReader::salvage_into(archive::Losses* losses) { planner_->salvage_into(losses); }

void SnapshotReader::read_for_copy(archive::ChangeFinder find_changes) {
  planner_->read_for_copy(std::move(find_changes));
}

std::unique_ptr<archive::BatchSource::Job> SnapshotReader::next() { return planner_->next(); }

void for_each_entry(const Repository& repository, const Snapshot& snapshot,
                    const std::string& section,
                    const std::function<void(const archive::Entry&)>& visit) {
  const auto* const found = snapshot.find(section);
  if (found == nullptr) return;
  IndexReader index(repository, *found);
  while (const auto entry = index.next_entry()) visit(*entry);
}

}  // namespace barge::repository

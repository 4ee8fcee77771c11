#include "archive/tree/tree_reader.h"

#include <algorithm>
#include <utility>

namespace barge::archive {
namespace {

// Each holds a descriptor until the batch is read.
constexpr std::size_t most_files_in_batch = 128;

}  // namespace

class TreeReader::ReadJob : public Job {
 public:
  explicit ReadJob(base::Events& events) : events_(events) {}

  bool empty() const { return batch_.pieces.empty(); }
  bool has_room_for(std::uint64_t bytes) const {
    return empty() || (weight_ + bytes <= batch_bytes && reads_.size() < most_files_in_batch);
  }

  void add(Piece piece, std::uint64_t length, OpenedEntry& opened) {
    weight_ += length + (piece.first ? overhead_bytes(*piece.entry) : 0);
    content_bytes_ += length;
    if (length > 0) {
      reads_.push_back({batch_.pieces.size(), length, opened.file,
                        opened.read_ahead ? std::move(*opened.read_ahead)
                                          : opened.file->read_ahead({piece.offset, length})});
    }
    batch_.pieces.push_back(std::move(piece));
  }

  void load() override {
    batch_.storage.reserve(content_bytes_);
    for (auto& read : reads_) {
      auto& piece = batch_.pieces[read.piece];
      const auto bytes = batch_.storage.extend(read.length);
      read.file->read(piece.offset, bytes, read.read_ahead, events_);
      read.file.reset();
      piece.data = bytes;
    }
  }

  Batch finish() override { return std::move(batch_); }

 private:
  struct Read {
    std::size_t piece;
    std::size_t length;
    std::shared_ptr<SourceFile> file;
    base::ReadAhead read_ahead;
  };

  base::Events& events_;
  Batch batch_;
  std::vector<Read> reads_;
  std::size_t content_bytes_ = 0;
  std::size_t weight_ = 0;
};

TreeReader::Window TreeReader::fit_window(unsigned jobs, std::size_t descriptors) {
  // For the directories that the walk is inside, scratch files and the like.
  const auto spare = std::clamp<std::size_t>(descriptors / 4, 0, deepest_path_levels + 64);
  Window window{jobs, 8, 8, 128};
  const auto fits = [&] {
    return (window.jobs + window.batches) * most_files_in_batch +
               (2 * window.groups + 1) * window.group_size + spare <=
           descriptors;
  };
  while (!fits() && window.batches > 0) --window.batches;
  while (!fits() && window.group_size > 16) window.group_size /= 2;
  while (!fits() && window.jobs > 1) --window.jobs;
  while (!fits() && window.groups > 1) --window.groups;
  return window;
}

TreeReader::TreeReader(ReadOptions options, const Context& context)
    : options_(std::move(options)),
      events_(context.events),
      window_(fit_window(context.jobs, base::available_descriptors())),
      queue_(options_, events_, window_.groups, window_.group_size) {}

TreeReader::~TreeReader() = default;

std::unique_ptr<BatchSource::Job> TreeReader::next() {
  // Planning a batch starts its reads, so those of big files are under way before their turn.
  while (planned_.size() <= window_.batches) {
    auto job = plan_batch();
    if (job->empty()) break;
    planned_.push_back(std::move(job));
  }
  if (planned_.empty()) return nullptr;
  auto job = std::move(planned_.front());
  planned_.pop_front();
  return job;
}

void TreeReader::finish() {
  if (options_.policy != nullptr) options_.policy->finish();
}

std::unique_ptr<TreeReader::ReadJob> TreeReader::plan_batch() {
  auto job = std::make_unique<ReadJob>(events_);
  while (cursor_ || start_entry()) {
    auto after = *cursor_;
    const auto range = after.take(batch_bytes);
    const auto overhead = at_first_piece_ ? overhead_bytes(*current_.entry) : 0;
    if (!job->has_room_for(range.length + overhead)) break;
    const bool last = after.remaining_bytes() == 0;
    job->add({current_.entry, range.offset, {}, at_first_piece_, last}, range.length, current_);
    at_first_piece_ = last;
    cursor_ = after;
    if (last) {
      cursor_.reset();
      current_ = {};
    }
  }
  return job;
}

bool TreeReader::start_entry() {
  auto opened = queue_.next();
  if (!opened) return false;
  current_ = std::move(*opened);
  if (current_.link_count > 1 && current_.entry->type != EntryType::directory &&
      !options_.expand_hard_links) {
    link_to_first_name(current_);
  }
  cursor_.emplace(*current_.entry);
  return true;
}

void TreeReader::link_to_first_name(OpenedEntry& opened) {
  auto& entry = *opened.entry;
  const auto known = first_names_.find(opened.identity);
  // An inode number can pass to a new file while the walk goes on.
  if (known == first_names_.end() || known->second.size != entry.size ||
      known->second.mtime != entry.metadata.mtime) {
    first_names_[opened.identity] = {entry.path, entry.size, entry.metadata.mtime,
                                     opened.link_count - 1};
    return;
  }
  entry.type = EntryType::hard_link;
  entry.link_target = known->second.path.text();
  entry.size = 0;
  entry.extents.reset();
  opened.file.reset();
  if (--known->second.names_left == 0) first_names_.erase(known);
}

}  // namespace barge::archive

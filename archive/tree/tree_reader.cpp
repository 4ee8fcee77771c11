#include "archive/tree/tree_reader.h"
#include "base/memory_budget.h"

#include <algorithm>
#include <utility>

namespace barge::archive {

TreeReader::Window TreeReader::fit_window(unsigned jobs, std::size_t descriptors) {
  // Reserve descriptors for the directories that the walk is inside, scratch files and the like.
  const auto spare = std::clamp<std::size_t>(descriptors / 4, 0, deepest_path_levels + 64);
  const auto batches =
      std::clamp<std::size_t>(base::memory_share(base::MemoryUse::disk_reads) / batch_bytes, 1, 64);
  Window window{jobs, batches, std::max<std::size_t>(8, jobs), 128, base::most_direct_reads};
  const auto fits = [&] {
    return (window.jobs + window.batches) * window.reads_per_batch +
               (2 * window.groups + 1) * window.group_size + spare <=
           descriptors;
  };
  while (!fits() && window.batches > 0) --window.batches;
  while (!fits() && window.group_size > 16) window.group_size /= 2;
  while (!fits() && window.jobs > 1) --window.jobs;
  while (!fits() && window.groups > 1) --window.groups;
  while (!fits() && window.reads_per_batch > 16) window.reads_per_batch /= 2;
  return window;
}

TreeReader::TreeReader(ReadOptions options, const engine::Context& context)
    : options_(std::move(options)),
      events_(context.events),
      window_(fit_window(context.jobs, base::available_descriptors() / options_.readers)),
      workers_(static_cast<unsigned>(window_.groups + window_.batches)),
      queue_(options_, events_, workers_, window_.groups, window_.group_size) {}

std::unique_ptr<BatchSource::Job> TreeReader::next() {
  while (planned_.size() <= window_.batches) {
    auto job = plan_batch();
    if (job->empty()) break;
    job->start_fetching(workers_);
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

std::unique_ptr<ReadJob> TreeReader::plan_batch() {
  auto job = std::make_unique<ReadJob>(options_, window_.reads_per_batch, events_);
  while (cursor_ || start_entry()) {
    auto after = *cursor_;
    const auto range = after.take(batch_bytes);
    const auto overhead = at_first_piece_ ? overhead_bytes(*current_.entry) : 0;
    if (!job->has_room_for(range.length + overhead)) break;
    const bool last = after.remaining_bytes() == 0;
    job->add({current_.entry, range.offset, {}, at_first_piece_, last, change_}, range.length,
             current_);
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
  if (current_.entry->has_other_names && !options_.expand_hard_links) {
    link_to_first_name(current_);
  }
  changed_part_.extents = current_.file && options_.find_changes
                              ? options_.find_changes(*current_.entry)
                              : std::nullopt;
  change_ = changed_part_.extents ? Change::patch : Change::replace;
  cursor_.emplace(changed_part_.extents ? changed_part_ : *current_.entry);
  if (const auto bytes = cursor_->remaining_bytes();
      changed_part_.extents && bytes > 0 && bytes < current_.entry->size) {
    current_.survey.reset();
    current_.file->expect_ranges();
  }
  return true;
}

void TreeReader::link_to_first_name(OpenedEntry& opened) {
  auto& entry = *opened.entry;
  auto first = first_names_.meet(entry, opened.identity, opened.link_count);
  if (!first) return;
  entry.type = EntryType::hard_link;
  entry.link_target = std::move(*first);
  entry.size = 0;
  entry.extents.reset();
  entry.stamp.reset();
  opened.file.reset();
}

}  // namespace barge::archive

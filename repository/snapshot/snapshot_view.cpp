#include "repository/snapshot/snapshot_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "repository/snapshot/fill_job.h"

namespace barge::repository {
namespace {

using archive::RelativePath;

std::uint64_t overlap_of(base::Extent one, base::Extent other) {
  const auto start = std::max(one.offset, other.offset);
  return std::max(start, std::min(one.end(), other.end())) - start;
}

// How much of `range` is not in a hole.
std::uint64_t content_bytes_in(const archive::Entry& entry, base::Extent range) {
  std::uint64_t bytes = 0;
  for (archive::ContentCursor content(entry); content.remaining_bytes() > 0;)
    bytes += overlap_of(content.take(entry.size), range);
  return bytes;
}

base::Extent clip(base::Extent range, const archive::Entry& entry) {
  const auto offset = std::min(range.offset, entry.size);
  return {offset, std::min(range.length, entry.size - offset)};
}

constexpr std::uint64_t longest_stretch_bytes = 2 * base::mebibyte;

// A stretch is frames of one pack that the runs use in order, with few bytes between them. Returns
// the length of each stretch, by its pack and its start.
std::map<std::pair<ObjectId, std::uint64_t>, std::uint64_t> find_stretches(
    const std::vector<Run>& runs) {
  constexpr std::uint64_t longest_gap_bytes = 64 * base::kibibyte;
  std::map<std::pair<ObjectId, std::uint64_t>, std::uint64_t> lengths;
  std::map<ObjectId, std::uint64_t> starts;
  for (const auto& run : runs) {
    if (!run.place) continue;
    const auto frame = run.place->frame;
    auto& start = starts.try_emplace(run.place->pack, frame.offset).first->second;
    if (frame.offset < start || frame.end() > start + longest_stretch_bytes ||
        frame.offset > start + lengths[{run.place->pack, start}] + longest_gap_bytes)
      start = frame.offset;
    auto& length = lengths[{run.place->pack, start}];
    length = std::max(length, frame.end() - start);
  }
  return lengths;
}

}  // namespace

SnapshotView::SnapshotView(const Repository& repository, std::string_view backup_id,
                           std::shared_ptr<FrameCache> cache)
    : repository_(&repository),
      snapshot_(Snapshot::load(repository, backup_id)),
      cache_(std::move(cache)) {
  const auto overlap = [](const IndexPiece& one, const IndexPiece& next) {
    return one.highest > next.lowest;
  };
  for (const auto& section : snapshot_.sections) {
    if (std::ranges::adjacent_find(section.pieces, overlap) == section.pieces.end())
      sorted_sections_.insert(section.name);
  }
}

std::shared_ptr<const ParsedPiece> SnapshotView::parse(const IndexPiece& piece) const {
  ReadAhead source(*repository_, 0);
  return cache_->get_piece(piece, source);
}

std::optional<SnapshotView::Found> SnapshotView::find(std::string_view section,
                                                      const RelativePath& path) const {
  const auto* const index = snapshot_.find(section);
  if (index == nullptr) return std::nullopt;
  std::span pieces(index->pieces);
  if (sorted_sections_.contains(section)) {
    pieces = {std::ranges::lower_bound(pieces, path, {}, &IndexPiece::highest),
              std::ranges::upper_bound(pieces, path, {}, &IndexPiece::lowest)};
  }
  for (; !pieces.empty(); pieces = pieces.subspan(1)) {
    if (path < pieces.front().lowest || pieces.front().highest < path) continue;
    const auto parsed = parse(pieces.front());
    for (std::size_t i = 0; i < parsed->entries.size(); ++i)
      if (parsed->entries[i]->path == path) return Found{pieces, parsed, i};
  }
  return std::nullopt;
}

std::shared_ptr<const archive::Entry> SnapshotView::stat(std::string_view section,
                                                         const RelativePath& path) const {
  const auto found = find(section, path);
  return found ? found->entry() : nullptr;
}

void SnapshotView::list(std::string_view section, const RelativePath& directory,
                        const std::function<void(const archive::Entry&)>& visit) const {
  const auto may_have_children = [&](const IndexPiece& piece) {
    return directory.contains(piece.lowest) ||
           (piece.lowest < directory && directory < piece.highest);
  };
  const auto parent = directory.is_top() ? std::string_view() : directory.text();
  const auto* const index = snapshot_.find(section);
  if (index == nullptr) return;
  ReadAhead source(*repository_, 4 * base::mebibyte);
  for (const auto& piece : index->pieces) {
    if (!may_have_children(piece)) continue;
    const auto parsed = cache_->get_piece(piece, source);
    for (const auto& entry : parsed->entries)
      if (!entry->path.is_top() && entry->path.parent_text() == parent) visit(*entry);
  }
}

// Both the piece and the run are found by bisection.
std::vector<Run> SnapshotView::find_runs(const Found& file, base::Extent range) const {
  const auto& path = file.entry()->path;
  // The pieces that can continue the file hold nothing else, except for the last of them.
  auto later = file.pieces.subspan(1);
  const auto other = std::ranges::find_if(later, [&](const IndexPiece& piece) {
    return piece.lowest != path || piece.highest != path;
  });
  if (other != later.end()) later = {later.begin(), other + 1};
  if (file.index + 1 < file.parsed->entries.size()) later = {};

  auto next = later.begin();
  auto parsed = file.parsed;
  auto runs = parsed->runs_of(file.index);
  if (runs.empty() || runs.back().range.end() <= range.offset) {
    next = std::ranges::partition_point(later, [&](const IndexPiece& piece) {
      const auto candidate = parse(piece);
      return !candidate->leading_runs().empty() &&
             candidate->leading_runs().back().range.end() <= range.offset;
    });
  }
  std::vector<Run> found;
  while (true) {
    auto run = std::ranges::partition_point(
        runs, [&](const Run& each) { return each.range.end() <= range.offset; });
    for (; run != runs.end() && run->range.offset < range.end(); ++run) {
      auto rest = *run;
      rest.take(range.offset - std::min(range.offset, rest.range.offset));
      found.push_back(rest.take(range.end() - std::min(range.end(), rest.range.offset)));
    }
    if (next == later.end() || (!runs.empty() && runs.back().range.end() >= range.end()))
      return found;
    parsed = parse(*next++);
    runs = parsed->leading_runs();
  }
}

void SnapshotView::fetch(const Found& file, base::Extent range, base::MutableBytes bytes) const
    try {
  const auto runs = find_runs(file, range);
  const auto stretches = find_stretches(runs);
  // A stretch is requested only if one of its frames is not in the cache.
  ReadAhead packs(*repository_, 4 * longest_stretch_bytes);
  auto missing_bytes = content_bytes_in(*file.entry(), range);
  auto end = range.offset;
  for (const auto& run : runs) {
    if (run.range.offset < end || run.range.end() > range.end()) break;
    const auto gap_start = std::exchange(end, run.range.end());
    missing_bytes -= run.range.length;
    if (!bytes.empty()) {
      const auto zeros = (run.place ? run.range.offset : end) - gap_start;
      std::ranges::fill(bytes.subspan(gap_start - range.offset, zeros), std::byte{});
    }
    if (!run.place) continue;
    const auto& [pack, frame, offset, number] = *run.place;
    if (const auto stretch = stretches.find({pack, frame.offset}); stretch != stretches.end())
      packs.expect(pack_name(pack), {frame.offset, stretch->second});
    const auto blocks = cache_->get_blocks(pack, frame, packs);
    const auto slice = slice_of_frame(*blocks, {offset, run.range.length});
    if (!bytes.empty()) std::ranges::copy(slice, &bytes[run.range.offset - range.offset]);
  }
  if (missing_bytes != 0) base::throw_damaged("the index lacks a part of the file");
  if (!bytes.empty()) std::ranges::fill(bytes.subspan(end - range.offset), std::byte{});
} catch (const base::Error& error) {
  rethrow_for_file(error, file.entry()->path);
}

base::Buffer SnapshotView::read(const Found& file, base::Extent range) const {
  range = clip(range, *file.entry());
  base::Buffer bytes;
  if (range.length > 0) fetch(file, range, bytes.extend(range.length));
  return bytes;
}

void SnapshotView::read_into(std::string_view section, const RelativePath& path,
                             std::uint64_t offset, base::MutableBytes bytes) const {
  const auto file = find(section, path);
  const base::Extent range{offset, bytes.size()};
  if (!file || clip(range, *file->entry()) != range)
    base::throw_damaged("the index lacks a part of " + base::quote(path.text()));
  fetch(*file, range, bytes);
}

void SnapshotView::load(std::string_view section, const RelativePath& path,
                        base::Extent range) const {
  if (const auto file = find(section, path)) fetch(*file, clip(range, *file->entry()), {});
}

std::optional<base::Buffer> SnapshotView::read(std::string_view section, const RelativePath& path,
                                               base::Extent range) const {
  const auto file = find(section, path);
  if (!file || file->entry()->type != archive::EntryType::file) return std::nullopt;
  return read(*file, range);
}

std::optional<base::Buffer> SnapshotView::read_file(std::string_view section,
                                                    const RelativePath& path,
                                                    std::uint64_t most_bytes) const {
  const auto file = find(section, path);
  if (!file || file->entry()->type != archive::EntryType::file) return std::nullopt;
  if (file->entry()->size > most_bytes) {
    base::throw_damaged(fmt::format("{} in the backup is past the limit of {} bytes",
                                    base::quote(path.text()), most_bytes));
  }
  return read(*file, {0, most_bytes});
}

}  // namespace barge::repository

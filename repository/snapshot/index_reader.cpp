#include "repository/snapshot/index_reader.h"

#include <utility>

namespace barge::repository {

namespace {

constexpr std::size_t pieces_ahead = 1000;

}  // namespace

IndexReader::IndexReader(const Repository& repository, const Section& section, PieceVisitor on_read,
                         engine::IoPool* workers)
    : section_(section),
      on_read_(std::move(on_read)),
      frames_(repository, 4 * base::mebibyte, workers),
      reads_ahead_(workers != nullptr) {}

// The snapshot says which frames come next, so the requests need not start small.
void IndexReader::expect_from(std::size_t number) {
  const auto& piece = section_.pieces[number];
  auto& range = expected_[piece.object];
  if (range.offset <= piece.frame.offset && piece.frame.end() <= range.end()) return;
  range = piece.frame;
  const auto later = std::span(section_.pieces).subspan(number + 1);
  for (const auto& each : later.first(std::min(later.size(), pieces_ahead))) {
    if (each.object != piece.object) continue;
    if (each.frame.offset < range.end() || each.frame.offset > range.end() + 64 * base::kibibyte ||
        each.frame.end() > range.offset + base::mebibyte)
      break;
    range.length = each.frame.end() - range.offset;
  }
  frames_.expect(index_name(piece.object), range);
}

void IndexReader::expect_next_object() {
  const auto end = std::min(section_.pieces.size(), next_piece_ + pieces_ahead);
  for (; scanned_to_ < end; ++scanned_to_) {
    if (scanned_to_ < next_piece_ || expected_.contains(section_.pieces[scanned_to_].object))
      continue;
    if (next_piece_ > first_of_next_object_) expect_from(first_of_next_object_ = scanned_to_);
    return;
  }
}

bool IndexReader::read_item(const PieceFilter& wanted) {
  item_.reset();
  const bool followed_entry = std::exchange(follows_entry_, false);
  auto unread = std::exchange(unread_, base::FieldReader({}));
  while (unread.empty()) {
    if (next_piece_ == section_.pieces.size()) return false;
    const auto& next = section_.pieces[next_piece_++];
    if (wanted && !wanted(next)) {
      streak_ = 0;
      continue;
    }
    if (++streak_ > 2 || reads_ahead_) expect_from(next_piece_ - 1);
    if (reads_ahead_) expect_next_object();
    content_ = frames_.fetch(index_name(next.object), next.frame).content();
    if (const auto expected = expected_.find(next.object);
        expected != expected_.end() && expected->second.end() == next.frame.end()) {
      expected->second = {};
      frames_.release(index_name(next.object));
    }
    if (on_read_) on_read_(next, content_.bytes());
    unread = base::FieldReader(content_.bytes());
  }
  item_ = get_item(unread);
  unread_ = unread;
  follows_entry_ = followed_entry;
  return true;
}

std::shared_ptr<const archive::Entry> IndexReader::next_entry(const PieceFilter& wanted) {
  while (!item_ || std::holds_alternative<Run>(*item_)) {
    if (!read_item(wanted)) return nullptr;
  }
  auto entry = std::get<std::shared_ptr<const archive::Entry>>(std::move(*item_));
  item_.reset();
  follows_entry_ = true;
  return entry;
}

void IndexReader::rewind() {
  next_piece_ = streak_ = 0;
  unread_ = base::FieldReader({});
  item_.reset();
  follows_entry_ = false;
}

void IndexReader::resume_runs_of(const archive::RelativePath& path) {
  follows_entry_ = next_piece_ < section_.pieces.size() && piece().highest == path &&
                   section_.pieces[next_piece_].lowest == path;
}

Run* IndexReader::run() {
  while (follows_entry_) {
    if (item_) {
      auto* const run = std::get_if<Run>(&*item_);
      if (run == nullptr || run->range.length > 0) return run;
    }
    read_item({});
  }
  return nullptr;
}

}  // namespace barge::repository

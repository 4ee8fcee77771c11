#include "archive/tree/small_file_sorter.h"

#include <lz4.h>

#include <string>
#include <utility>
#include <vector>

#include "archive/tree/entry_codec.h"
#include "archive/tree/transfer.h"
#include "base/binary.h"

namespace barge::archive {
namespace {

// A record is the entry's sort key, the entry, and its compressed content.

// LZ4 takes a third of the time of zstd's fastest levels.
void append_compressed(base::Bytes content, base::Buffer& buffer) {
  const auto size = static_cast<int>(content.size());
  const auto start = buffer.size();
  const auto space = buffer.extend(static_cast<std::size_t>(LZ4_compressBound(size)));
  const int length =
      LZ4_compress_default(base::as_text(content).data(), reinterpret_cast<char*>(space.data()),
                           size, static_cast<int>(space.size()));
  buffer.truncate(start + static_cast<std::size_t>(length));
}

void expand_into(std::string_view compressed, base::MutableBytes space) {
  const auto size = static_cast<int>(space.size());
  if (LZ4_decompress_safe(compressed.data(), reinterpret_cast<char*>(space.data()),
                          static_cast<int>(compressed.size()), size) != size)
    base::throw_failure("a temporary file is damaged", "check the disk of TMPDIR");
}

class ExpandJob : public BatchSource::Job {
 public:
  bool empty() const { return batch_.pieces.empty(); }
  bool is_full() const { return weight_ >= batch_bytes; }

  void add(std::string_view record) {
    base::FieldReader fields(base::as_bytes(RelativePath::after_sort_key(record)));
    const auto entry = std::make_shared<Entry>(get_entry(fields));
    weight_ += entry->size + overhead_bytes(*entry);
    batch_.pieces.push_back({entry});
    contents_.emplace_back(base::as_text(fields.rest()));
  }

  void load() override {
    batch_.storage.reserve(weight_);
    for (std::size_t i = 0; i < contents_.size(); ++i) {
      auto& piece = batch_.pieces[i];
      if (piece.entry->size == 0) continue;
      const auto space = batch_.storage.extend(piece.entry->size);
      expand_into(contents_[i], space);
      piece.data = space;
    }
  }

  Batch finish() override { return std::move(batch_); }

 private:
  Batch batch_;
  std::vector<std::string> contents_;
  std::size_t weight_ = 0;
};

class SortedFiles : public BatchSource {
 public:
  explicit SortedFiles(base::ExternalSort& records) : records_(records) {}

  std::unique_ptr<Job> next() override {
    auto job = std::make_unique<ExpandJob>();
    while (!has_ended_ && !job->is_full()) {
      const auto record = records_.next();
      has_ended_ = !record;
      if (record) job->add(*record);
    }
    return job->empty() ? nullptr : std::move(job);
  }

 private:
  base::ExternalSort& records_;
  bool has_ended_ = false;
};

}  // namespace

class SmallFileSorter::HoldJob : public Job {
 public:
  HoldJob(SmallFileSorter& sorter, Batch batch) : sorter_(sorter), batch_(std::move(batch)) {}

  void process() override {
    records_.reserve(batch_bytes);
    for (const auto& piece : batch_.pieces) {
      records_.append(piece.entry->path.sort_key());
      put_entry(records_, *piece.entry);
      if (!piece.data.empty()) append_compressed(piece.data, records_);
      ends_.push_back(records_.size());
    }
    batch_ = {};
  }

  void commit() override {
    std::size_t start = 0;
    for (const auto end : ends_) {
      sorter_.held_->add(base::as_text(records_.bytes()).substr(start, end - start));
      start = end;
    }
    sorter_.held_bytes_ += records_.size();
  }

 private:
  SmallFileSorter& sorter_;
  Batch batch_;
  base::Buffer records_;
  std::vector<std::size_t> ends_;
};

SmallFileSorter::SmallFileSorter(BatchSink& sink)
    : sink_(sink), held_(std::make_unique<base::ExternalSort>()) {}

std::unique_ptr<BatchSink::Job> SmallFileSorter::accept(Batch batch) {
  const auto& front = batch.pieces.front();
  if (!front.first || !front.last) return sink_.accept(std::move(batch));
  return std::make_unique<HoldJob>(*this, std::move(batch));
}

void SmallFileSorter::flush(const engine::Context& context) {
  const auto records = std::exchange(held_, std::make_unique<base::ExternalSort>());
  held_bytes_ = 0;
  SortedFiles files(*records);
  base::WithoutProgress events(context.events);
  transfer(files, sink_, context.for_side_work(events));
}

}  // namespace barge::archive

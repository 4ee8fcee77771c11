#pragma once

// The batches that flow through the engine, and the interfaces of their source and their sink.

#include <algorithm>
#include <memory>
#include <vector>

#include "archive/tree/entry.h"
#include "base/bytes.h"

namespace barge::archive {

inline constexpr std::size_t batch_bytes = base::mebibyte;

// The size of most entries' tar headers, and the unit to which tar pads content. If a source leaves
// this much room before each entry in a batch's storage, the tar encoders need no second buffer.
inline constexpr std::size_t usual_header_bytes = 1536;
inline constexpr std::size_t content_alignment = 512;

// The bytes that an entry adds to a batch besides its content: about the size of its tar headers.
inline std::size_t overhead_bytes(const Entry& entry) {
  return usual_header_bytes + entry.path.text().size() + entry.link_target.size() +
         entry.metadata.attribute_bytes() + (entry.extents ? 32 * entry.extents->size() : 0);
}

// What a piece does at the destination, ordered from the least to the most destructive. Archives
// contain only `replace`.
enum class Change : std::uint8_t {
  replace,
  // The file already exists. It keeps its data wherever no piece covers it, unless the entry has a
  // hole there.
  patch,
  remove,
};

// Identifies the bytes of a range of a file. Two ranges of one file that have the same `tag` have
// the same content wherever they overlap.
struct Origin {
  base::Extent range;
  std::uint64_t tag = 0;
};

// An entry, or a range of a file. The pieces of one file share their Entry and come in order. Any
// range that no piece covers is a hole.
struct Piece {
  std::shared_ptr<const Entry> entry;
  std::uint64_t offset = 0;
  base::Bytes data;
  bool first = true;
  bool last = true;
  Change change = Change::replace;
  // In order. Only the copy of a backup has origins.
  std::vector<Origin> origins;

  // The result is reliable for the last piece of any file, even if `entry->size` is not known.
  std::uint64_t file_size() const { return std::max(entry->size, offset + data.size()); }
};

// About `batch_bytes` of pieces: many small files, or a slice of a big one.
struct Batch {
  std::vector<Piece> pieces;
  // The pieces' data points into this buffer.
  base::Buffer storage;

  // Buffers of few sizes leave fewer holes in the heap.
  base::MutableBytes allocate(std::size_t bytes) {
    storage.reserve(base::round_up(bytes, batch_bytes / 8));
    return storage.extend(bytes);
  }
};

// Produces batches. Calls to `next` run one at a time, in the order of the batches, and so do calls
// to the jobs' `finish`. A call to `next` may overlap a call to a job's `finish`.
class BatchSource {
 public:
  class Job {
   public:
    virtual ~Job() = default;
    // Does the expensive work, in parallel with other jobs.
    virtual void load() {}
    // Called in batch order.
    virtual Batch finish() = 0;
  };

  virtual ~BatchSource() = default;
  // Called in batch order. Returns null at the end.
  virtual std::unique_ptr<Job> next() = 0;
  // Called after the last job, and before the sink is finished.
  virtual void finish() {}
};

// A job whose work is already done.
class LoadedBatch : public BatchSource::Job {
 public:
  explicit LoadedBatch(Batch batch) : batch_(std::move(batch)) {}
  Batch finish() override { return std::move(batch_); }

 private:
  Batch batch_;
};

// Consumes batches. After a failure, jobs may be destroyed at any step, and `finish` is not called.
class BatchSink {
 public:
  class Job {
   public:
    virtual ~Job() = default;
    // Does the expensive work, in parallel with other jobs. It starts as soon as `accept` returns.
    virtual void process() {}
    // These two are for work that depends on the results of earlier jobs. `place` is called in
    // batch order, and may overlap the `commit` of an earlier job. `seal` then runs in parallel.
    virtual void place() {}
    virtual void seal() {}
    // Called in batch order.
    virtual void commit() {}
  };

  virtual ~BatchSink() = default;
  // Called in batch order. Returns null if nothing is left to do for this batch.
  virtual std::unique_ptr<Job> accept(Batch batch) = 0;
  // The jobs' `place` and `seal` are called only if this returns true.
  virtual bool seals() const { return false; }
  // Called after the last job.
  virtual void finish() {}
};

}  // namespace barge::archive

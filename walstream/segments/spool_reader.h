#pragma once

#include <map>
#include <memory>
#include <vector>

#include "walstream/segments/wal_archive.h"

namespace barge::walstream {

// Where a repository holds its own spool.
inline constexpr std::string_view own_spool_name = "spool";

// The most WAL that can be in a spool without having been flushed.
inline constexpr std::uint64_t largest_unflushed_bytes = 64 * base::mebibyte;

// Of an empty file beside a full segment that is stored.
inline constexpr const char* stored_suffix = ".stored";

// A segment's file in a spool.
struct SpoolFile {
  SegmentId id;
  // Nothing more will be written to it, and it is as long as its valid WAL.
  bool is_closed = false;

  std::string name(SegmentSize size) const;
  bool operator==(const SpoolFile&) const = default;
};

struct SpooledSegment {
  SpoolFile file;
  std::uint64_t valid_bytes = 0;
  // The repository has all of it, so damage to this file costs nothing.
  bool is_stored = false;

  Lsn end() const { return file.id.start + valid_bytes; }
};

struct SpoolSurvey {
  // In order. A timeline's last one may be open: neither full nor closed.
  std::vector<SpooledSegment> segments;
  // Files for later segments, which hold nothing that can be replayed.
  std::vector<SegmentId> unused;
  // Those of them that have whole records, after a power cut or damage has broken an earlier one.
  std::vector<SegmentId> strays;
  // How far the WAL of each timeline may go, in a record that has not ended.
  std::map<Timeline, Lsn> plausible_ends;
};

inline constexpr const char* stray_hint =
    "a power cut leaves such WAL, which was never acknowledged; otherwise the spool's disk has "
    "damaged its start or the segment before it, and commits are lost";

// Reads a spool, wherever it is, and also while its receiver runs.
class SpoolReader {
 public:
  // The spool's files are the objects of `store` whose names start with `prefix`.
  SpoolReader(transport::Store& store, std::string prefix, SegmentSize size)
      : store_(&store), prefix_(std::move(prefix)), size_(size) {}

  SegmentSize segment_size() const { return size_; }
  SpoolSurvey survey() const;
  // Its valid bytes. Nothing if the file has gone, which it does only once it is in the repository.
  std::optional<base::Buffer> read(const SpooledSegment& segment) const;
  // The first `bytes` of the file, or all that it has.
  std::optional<base::Buffer> read_raw(const SpoolFile& file, std::uint64_t bytes) const;
  Histories histories() const;

 private:
  struct Listed;

  std::map<Timeline, std::vector<Listed>> list() const;
  void survey_timeline(const std::vector<Listed>& files, SpoolSurvey& survey) const;
  std::size_t survey_run(std::span<const Listed> run, SpoolSurvey& survey) const;

  transport::Store* store_;
  std::string prefix_;
  SegmentSize size_;
};

}  // namespace barge::walstream

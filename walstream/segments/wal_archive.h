#pragma once

#include <functional>
#include <map>

#include "repository/repository.h"
#include "walstream/segments/generation.h"
#include "walstream/segments/segment_copy.h"

namespace barge::walstream {

// The text of each timeline's history file.
using Histories = std::map<Timeline, std::string>;

// Maps the name of each damaged object that a restore can do without to a description of the
// damage.
using Damage = std::map<std::string, std::string>;

// Runs `read`, which reads the object `name`. Any damage is added to `damage` instead of thrown.
void note_damage(const std::string& name, Damage& damage, const std::function<void()>& read);

inline constexpr std::size_t largest_small_file_bytes = base::mebibyte;

enum class Stored : std::uint8_t { now, before, contradiction };
enum class OnContradiction : bool { store_nothing, keep_both };

// Keeps the order of segments that are stored at the same time. By default nothing waits.
struct Turn {
  // Runs its argument once the records that describe the previous segment are stored, or throws.
  std::function<void(const std::function<void()>&)> after_previous_records = [](const auto& step) {
    step();
  };
  // Returns once the previous segment is stored, or throws.
  std::function<void()> before_commit;
};

// The journal's damage mark for a WAL file is this prefix, the generation's root and the file name.
inline constexpr std::string_view wal_mark_prefix = "wal:";

// The WAL that one generation of a repository holds as objects. Thread-safe.
// docs/formats/wal-format.md specifies it.
class WalArchive {
 public:
  WalArchive(repository::Repository repository, Generation generation)
      : repository_(std::move(repository)),
        generation_(std::move(generation)),
        size_(generation_.subject.wal_segment_bytes) {}
  // Opens the generation with that number, by default the present generation. Returns nothing if
  // the repository is unused. Throws `usage` if the repository holds plain directories.
  static std::optional<WalArchive> of(const repository::Repository& repository,
                                      std::optional<unsigned> generation = {});

  const repository::Repository& repository() const { return repository_; }
  const Generation& generation() const { return generation_; }
  SegmentSize segment_size() const { return size_; }

  // The full name of an object of this generation.
  transport::ObjectName object(const std::string& name) const {
    return transport::ObjectName(generation_.root() + name);
  }
  transport::ObjectName object_of(const SegmentCopy& copy) const {
    return object(copy.name(size_).text());
  }
  // The object for a file that is not a segment.
  transport::ObjectName object_of_file(const std::string& name) const;
  // The names of this generation's objects in `directory`, relative to `directory`.
  std::vector<std::string> list(std::string_view directory) const;

  // The key under which the journal keeps a timeline's horizon, before which WAL has expired.
  std::uint64_t horizon_key(Timeline timeline) const {
    return std::uint64_t{generation_.number - 1} << 32 | number_of(timeline);
  }
  // The journal's damage mark for a WAL file.
  std::string mark_of(const std::string& name) const;
  // Runs `read`, and rethrows any damage as DamageFound with the mark of the segment `id`.
  void attribute_damage(SegmentId id, const std::function<void()>& read) const;

  // The copies of one segment, shortest first.
  std::vector<SegmentCopy> copies(SegmentId id) const;
  // Visits the copies of `first` and of all later segments of its timeline. The copies of one
  // segment come shortest first.
  void list_from(SegmentId first, const std::function<void(const SegmentCopy&)>& visit) const;

  // Stores a segment or its first part, and removes shorter copies that are prefixes of it. Stored
  // content is read only if an existing copy is at least as long. A whole segment also gets a
  // summary of its changes.
  Stored store(SegmentId id, base::Bytes bytes, const SegmentSummary& summary,
               OnContradiction on_contradiction, const Turn& turn = {}) const;
  // Returns nothing if the copy has been removed. Throws `damaged`.
  std::optional<base::Buffer> read(const SegmentCopy& copy) const;
  // The SegmentCopy under which `store` would store these bytes.
  SegmentCopy describe(SegmentId id, base::Bytes bytes, const SegmentSummary& summary) const;
  // Whether `copy` is the first part of `bytes`, or all of them.
  bool is_prefix(const SegmentCopy& copy, base::Bytes bytes) const;

  // Stores a history file, or any other archived file that is not a segment. An existing file is
  // never replaced.
  Stored store_file(const std::string& name, base::Bytes content) const;
  std::optional<base::Buffer> read_file(const std::string& name) const;
  Histories histories(Damage& damage) const;
  // The names of the stored files that are neither segments nor history files.
  std::vector<std::string> other_files() const;

 private:
  std::optional<SegmentCopy> parse(const transport::ObjectName& name) const;
  bool is_intact(const SegmentCopy& copy) const;
  bool agrees(const SegmentCopy& copy, base::Bytes bytes) const;

  repository::Repository repository_;
  Generation generation_;
  SegmentSize size_;
};

// Throws `damaged`, for a segment whose copies disagree.
[[noreturn]] void throw_contradiction(const std::string& name);

}  // namespace barge::walstream

#include "walstream/segments/wal_archive.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/damage.h"
#include "postgres/wal/newer_wal.h"
#include "walstream/segments/minimal_wal.h"
#include "walstream/segments/receiver_record.h"
#include "walstream/segments/stored_changes.h"
#include "walstream/segments/timeline_record.h"

namespace barge::walstream {
namespace {

using transport::ObjectName;

constexpr std::string_view history_prefix = "wal/history/";
constexpr std::string_view other_prefix = "wal/other/";

}  // namespace

void note_damage(const std::string& name, Damage& damage, const std::function<void()>& read) {
  if (const auto problem = base::damage_in(read)) damage[name] = *problem;
}

void throw_contradiction(const std::string& name) {
  throw base::Error(
      base::ErrorKind::damaged,
      fmt::format("the copies of the WAL segment {} contradict each other", name),
      "two servers wrote on one timeline: run 'barge backup --adopt' on the real one");
}

std::optional<WalArchive> WalArchive::of(const repository::Repository& repository,
                                         std::optional<unsigned> generation) {
  const auto subject = repository.subject();
  if (!subject) return std::nullopt;
  if (!subject->is_cluster()) {
    base::throw_usage(base::quote(repository.location()) + " holds plain directories, and no WAL");
  }
  if (generation ? generation == 1U : !may_have_generations(repository))
    return WalArchive(repository, {"", *subject});
  const Generations generations(repository, repository::Journal(repository));
  return WalArchive(repository,
                    generation ? generations.numbered(*generation) : generations.present());
}

ObjectName WalArchive::object_of_file(const std::string& name) const {
  return object(fmt::format(
      "{}{}", postgres::parse_history_name(name) ? history_prefix : other_prefix, name));
}

std::vector<std::string> WalArchive::list(std::string_view directory) const {
  const auto prefix = generation_.root() + std::string(directory);
  std::vector<std::string> names;
  repository_.store().list(prefix, [&](const ObjectName& name, std::uint64_t) {
    names.push_back(name.text().substr(prefix.size()));
  });
  return names;
}

std::string WalArchive::mark_of(const std::string& name) const {
  return fmt::format("{}{}{}", wal_mark_prefix, generation_.root(), name);
}

void WalArchive::attribute_damage(SegmentId id, const std::function<void()>& read) const try {
  read();
} catch (const base::Error& error) {
  if (error.kind() != base::ErrorKind::damaged) throw;
  throw repository::DamageFound(mark_of(size_.name_of(id)), error.what(), error.hint());
}

std::vector<SegmentCopy> WalArchive::copies(SegmentId id) const {
  std::vector<SegmentCopy> found;
  repository_.store().list(generation_.root() + prefix_of(id, size_),
                           [&](const ObjectName& name, std::uint64_t) {
                             if (const auto copy = parse(name)) found.push_back(*copy);
                           });
  return found;
}

void WalArchive::list_from(SegmentId first,
                           const std::function<void(const SegmentCopy&)>& visit) const {
  const auto root = generation_.root();
  repository_.store().list_after(root + prefix_of(first.timeline), root + prefix_of(first, size_),
                                 [&](const ObjectName& name, std::uint64_t stored_bytes) {
                                   auto copy = parse(name);
                                   if (!copy) return;
                                   copy->stored_bytes = stored_bytes;
                                   visit(*copy);
                                 });
}

std::optional<SegmentCopy> WalArchive::parse(const ObjectName& name) const {
  return SegmentCopy::parse(std::string_view(name.text()).substr(generation_.root().size()), size_);
}

SegmentCopy WalArchive::describe(SegmentId id, base::Bytes bytes,
                                 const SegmentSummary& summary) const {
  return {id, bytes.size(), base::xxh3_128(bytes, repository_.hash_seed()), summary.commits};
}

bool WalArchive::is_prefix(const SegmentCopy& copy, base::Bytes bytes) const {
  return copy.bytes <= bytes.size() &&
         base::xxh3_128(bytes.first(copy.bytes), repository_.hash_seed()) == copy.hash;
}

bool WalArchive::agrees(const SegmentCopy& copy, base::Bytes bytes) const {
  if (copy.bytes <= bytes.size()) return is_prefix(copy, bytes);
  // The longer copy cannot be read with this key. Both copies are kept, and readers compare them.
  if (!repository_.can_read_content()) return true;
  const auto longer = read(copy);
  return !longer || base::as_text(longer->bytes()).starts_with(base::as_text(bytes));
}

bool WalArchive::is_intact(const SegmentCopy& copy) const {
  bool is_there = !repository_.can_read_content();
  base::damage_in([&] { is_there = is_there || read(copy).has_value(); });
  return is_there;
}

Stored WalArchive::store(SegmentId id, base::Bytes bytes, const SegmentSummary& summary,
                         OnContradiction on_contradiction, const Turn& turn) const {
  const auto others = copies(id);
  const auto agree = [&](const SegmentCopy& other) { return agrees(other, bytes); };
  const bool contradicts = !std::ranges::all_of(others, agree);
  if (contradicts && on_contradiction == OnContradiction::store_nothing)
    return Stored::contradiction;
  if (!contradicts && !others.empty() && others.back().bytes > bytes.size() &&
      repository_.can_read_content()) {
    return Stored::before;
  }

  const auto copy = describe(id, bytes, summary);
  turn.after_previous_records([&] {
    for (const auto& promotion : summary.promotions)
      if (promotion.timeline == id.timeline) store_promotion(*this, promotion);
    for (const auto start : summary.minimal_wal_starts)
      store_minimal_wal_start(*this, {id.timeline, start});
    // The summary comes first, so that a backup finds it for every segment that it sees.
    if (bytes.size() == size_.bytes()) store_changes(*this, copy, bytes);
  });
  const auto put = [&] {
    return repository_.put(object_of(copy), bytes, repository::Secrecy::content,
                           turn.before_commit);
  };
  bool is_new = put();
  if (!is_new && !is_intact(copy)) {
    repository_.store().remove(object_of(copy));
    is_new = put();
  }
  for (const auto& other : others) {
    if (other.bytes < bytes.size() && is_prefix(other, bytes))
      try_to_remove(repository_.store(), object_of(other));
  }
  if (contradicts) return Stored::contradiction;
  return is_new ? Stored::now : Stored::before;
}

std::optional<base::Buffer> WalArchive::read(const SegmentCopy& copy) const {
  std::optional<base::Buffer> bytes;
  attribute_damage(copy.id, [&] {
    bytes = repository_.get(object_of(copy), size_.bytes());
    if (bytes && (bytes->size() != copy.bytes || !is_prefix(copy, bytes->bytes())))
      repository::throw_damaged_object(object_of(copy), "its content is not what its name says");
  });
  if (bytes) postgres::refuse_newer_wal(bytes->bytes(), size_.name_of(copy.id));
  return bytes;
}

Stored WalArchive::store_file(const std::string& name, base::Bytes content) const {
  if (repository_.put(object_of_file(name), content, repository::Secrecy::metadata))
    return Stored::now;
  const auto stored = read_file(name);
  return stored && std::ranges::equal(stored->bytes(), content) ? Stored::before
                                                                : Stored::contradiction;
}

std::optional<base::Buffer> WalArchive::read_file(const std::string& name) const {
  return repository_.get(object_of_file(name), largest_small_file_bytes);
}

std::vector<std::string> WalArchive::other_files() const { return list(other_prefix); }

Histories WalArchive::histories(Damage& damage) const {
  Histories found;
  for (const auto& name : list(history_prefix)) {
    const auto timeline = postgres::parse_history_name(name);
    if (!timeline) continue;
    note_damage(name, damage, [&] {
      if (const auto content = read_file(name)) found[*timeline] = base::as_text(content->bytes());
    });
  }
  return found;
}

}  // namespace barge::walstream

#include "backup/restore/section_copy.h"

#include <unistd.h>

#include <algorithm>

#include "archive/copy/copy.h"
#include "backup/files/cluster_guard.h"
#include "backup/restore/copy_settings.h"
#include "backup/restore/path_rebaser.h"
#include "base/error.h"
#include "base/path_text.h"
#include "base/text.h"
#include "engine/ordered_map.h"
#include "postgres/files/relation_path.h"
#include "repository/snapshot/snapshot_reader.h"
#include "walstream/segments/position.h"

namespace barge::backup {
namespace {

namespace fs = std::filesystem;

// A filter may change the piece, and returns false to drop the piece.
using Filter = std::function<bool(archive::Piece&)>;

class FilteredSource : public archive::BatchSource {
 public:
  FilteredSource(BatchSource& source, Filter filter)
      : source_(source), filter_(std::move(filter)) {}

  std::unique_ptr<Job> next() override {
    auto job = source_.next();
    return job ? std::make_unique<FilteredJob>(std::move(job), filter_) : nullptr;
  }
  void finish() override { source_.finish(); }

 private:
  class FilteredJob : public Job {
   public:
    FilteredJob(std::unique_ptr<Job> job, const Filter& filter)
        : job_(std::move(job)), filter_(filter) {}

    void load() override { job_->load(); }
    archive::Batch finish() override {
      auto batch = job_->finish();
      for (auto& piece : std::exchange(batch.pieces, {}))
        if (filter_(piece)) batch.pieces.push_back(std::move(piece));
      return batch;
    }

   private:
    std::unique_ptr<Job> job_;
    const Filter& filter_;
  };

  BatchSource& source_;
  Filter filter_;
};

std::string as_pattern(const std::string& path) {
  std::string pattern = "./";
  for (const char letter : path) pattern += {'\\', letter};
  return pattern;
}

Filter below(const std::string& top) {
  return
      [rebaser = PathRebaser(top)](archive::Piece& piece) mutable { return rebaser.apply(piece); };
}

Filter without(const std::set<std::string>& names) {
  return [names](const archive::Piece& piece) {
    const auto& path = piece.entry->path.text();
    return !names.contains(path.substr(0, path.find('/')));
  };
}

// The .done keeps a server from archiving the file again.
void add_wal_file(const RestoreDestination& destination, const std::string& name,
                  base::Bytes content) {
  destination.write_file("pg_wal/" + name, content);
  destination.write_file("pg_wal/archive_status/" + name + ".done", {});
}

}  // namespace

bool is_left_out(const archive::Entry& entry, const Plan& plan, const RestoreOptions& options) {
  if (options.only_databases.empty() || plan.needs.copies_database ||
      entry.type == archive::EntryType::directory)
    return false;
  const auto directory = fs::path(entry.path.text()).parent_path();
  const auto oid = base::parse_integer<std::uint32_t>(directory.filename().native());
  return oid && postgres::is_relation_directory(directory.native()) &&
         !options.only_databases.contains(*oid);
}

void copy_sections(const repository::Repository& repository, const Plan& plan,
                   RestoreDestination& destination, std::set<std::string> kept,
                   archive::Losses* losses, Skeleton* skeleton, const engine::Context& context) {
  std::map<std::string, std::uint64_t> large_left_out;
  const auto send = [&](const std::vector<std::string>& sections, const fs::path& directory,
                        Filter filter, archive::CopyOptions options) {
    repository::SnapshotReader reader(repository, plan.wal.snapshot(), sections);
    auto* const on_demand = skeleton != nullptr ? skeleton->files_of(sections.front()) : nullptr;
    reader.skip_if([&](const archive::Entry& entry) {
      if (on_demand != nullptr) return on_demand->add(entry);
      if (!is_left_out(entry, plan, destination.options())) return false;
      if (entry.size > 256 * base::kibibyte) large_left_out[entry.path.text()] = entry.size;
      return true;
    });
    // Without its WAL and its label, a backup cannot become consistent.
    if (sections.front() != section::wal && sections.front() != section::label)
      reader.salvage_into(losses);
    FilteredSource source(reader, std::move(filter));
    options.overwrite = !options.delta;
    options.ignore_owners = ::geteuid() != 0;
    archive::copy_batches(source, directory, options, guard_clusters, context);
  };
  const archive::CopyOptions compared{.exclusions = {"lost+found"},
                                      .delta = destination.is_used(),
                                      .remove_extra = destination.is_used()};

  kept.insert({"pg_wal", unfinished_mark});
  auto data_options = compared;
  for (const auto& name : kept) data_options.exclusions.push_back(as_pattern(name));
  for (const auto& [oid, location] : destination.tablespaces().backed_up()) {
    data_options.exclusions.push_back(as_pattern(postgres::tablespace_path(oid)));
    if (base::is_inside(location, destination.directory())) {
      data_options.exclusions.push_back(
          as_pattern(fs::path(location).lexically_relative(destination.directory())));
    }
  }
  send({section::data}, destination.directory(), without(kept), data_options);

  destination.make_linked_directories();
  for (const auto& tablespace : destination.tablespaces().backed_up()) {
    const auto directory = destination.version_directory(tablespace);
    destination.make_directory(directory);
    send({section::tablespace(tablespace.oid)}, directory,
         below(fs::path(postgres::tablespace_path(tablespace.oid)) / directory.filename()),
         compared);
  }
  destination.make_directory(destination.wal_directory() / "archive_status");
  send({section::wal}, destination.wal_directory(), below("pg_wal"), {});
  for (const auto* const name : {section::configuration, section::label})
    send({name}, destination.directory(), without(kept), {});
  // If replay changes a page of a missing file, it first writes zeros for all earlier pages.
  for (const auto& [path, size] : large_left_out) {
    destination.write_file(path, {});
    fs::resize_file(destination.directory() / path, size);
  }
}

// A server counts up from its own timeline, and takes the first number without a history file.
void copy_histories(const Catalog& catalog, const Plan& plan,
                    const RestoreDestination& destination) {
  const auto& history = plan.wal.history();
  const auto highest = catalog.highest_used_timeline();
  // pg_resetwal can jump to any timeline number, and a server would never count up to a distant
  // one.
  const auto last = std::min(number_of(highest), number_of(plan.timeline) + 10'000);
  std::set<Timeline> timelines;
  for (const auto& [timeline, text] : catalog.histories()) timelines.insert(timeline);
  for (const auto& span : history.spans()) timelines.insert(span.timeline);
  for (auto number = number_of(plan.timeline); number <= last; ++number)
    timelines.insert(Timeline{number});
  for (const auto timeline : timelines) {
    const auto name = postgres::history_name(timeline);
    if (timeline == Timeline::first || fs::exists(destination.wal_directory() / name)) continue;
    const bool is_in_history = history.find(timeline) != nullptr;
    const auto known = is_in_history ? history.up_to(timeline) : catalog.history(timeline);
    const auto text = catalog.histories().find(timeline);
    if (text != catalog.histories().end() && catalog.history(timeline) == known) {
      add_wal_file(destination, name, base::as_bytes(text->second));
    } else if (timeline > plan.backup.record.start_timeline) {
      add_wal_file(destination, name,
                   base::as_bytes("# written by barge restore\n" + known.text()));
    }
  }
}

bool hold_back_first_segment(const Plan& plan, const RestoreDestination& destination) {
  const auto& record = plan.backup.record;
  const auto size = plan.wal.segment_size();
  const auto start = size.start_of(record.start);
  destination.make_directory(destination.directory() / held_back_directory);
  bool has_moved = false;
  // The segment that contains a timeline switch exists under the names of both timelines.
  for (const auto& span : plan.wal.history().spans()) {
    const auto name = size.name_of({span.timeline, start});
    if (!fs::exists(destination.wal_directory() / name)) continue;
    fs::rename(destination.wal_directory() / name,
               destination.directory() / held_back_directory / name);
    has_moved = true;
  }
  return has_moved;
}

void copy_wal(const Plan& plan, const RestoreDestination& destination,
              const engine::Context& context) {
  if (!plan.goes_past_backup()) return;

  const auto size = plan.wal.segment_size();
  const auto first = size.start_of(plan.backup.record.stop - 1);
  engine::for_each_index(
      (plan.last_end - first + size.bytes() - 1) / size.bytes(), size.bytes(), context,
      [&](std::uint64_t index) {
        const auto start = first + index * size.bytes();
        auto bytes = plan.wal.read(start);
        if (start + bytes.size() < std::min(plan.last_end, start + size.bytes())) {
          base::throw_failure(
              "the WAL at " + start.text() + " was removed from the repository during the restore",
              "it may have expired");
        }
        bytes.truncate(std::min(bytes.size(), plan.last_end - start));
        bytes.append_zeros(size.bytes() - bytes.size());
        const auto timeline = std::min(
            walstream::start_of_segment(start, plan.wal.history(), size).timeline, plan.timeline);
        add_wal_file(destination, size.name_of({timeline, start}), bytes.bytes());
      });
}

}  // namespace barge::backup

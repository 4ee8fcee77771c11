#include "backup/repair/wal_repair.h"

#include <fmt/format.h>

#include <algorithm>

#include "backup/catalog/backup_wal.h"
#include "backup/sync/segment_transfer.h"
#include "backup/sync/wal_sync.h"
#include "base/damage.h"
#include "repository/repair/object_repair.h"
#include "walstream/segments/wal_writer.h"

namespace barge::backup {
namespace {

using postgres::SegmentId;

class GenerationRepair {
 public:
  // `donor` is the same generation of the other repository, or null.
  GenerationRepair(const Catalog& own, const Catalog* donor, RepairReport& report)
      : own_(own), archive_(own.wal().archive()), donor_(donor), report_(report) {}

  const std::vector<std::string>& cleared_marks() const { return cleared_marks_; }

  // A receiver stores its next record within a minute, so a damaged record is just given up.
  void repair_small_files() {
    for (const auto& [name, problem] : own_.wal().damage()) {
      if (!name.starts_with(own_.generation().root() + "receiver/")) continue;
      repository::give_up_object(own_.repository().store(), transport::ObjectName(name));
      report_.given_up.push_back(name);
      cleared_marks_.push_back(archive_.mark_of(name));
    }
    auto known = own_.histories();
    if (donor_ != nullptr) known.insert(donor_->histories().begin(), donor_->histories().end());
    for (const auto& [timeline, text] : known) {
      const auto name = postgres::history_name(timeline);
      const bool has_wal = own_.timelines().contains(timeline) && !own_.is_removed(timeline) &&
                           !own_.wal().list_once(timeline).empty();
      if (!own_.wal().damage().contains(name) &&
          (own_.wal().histories().contains(timeline) || !has_wal))
        continue;
      rewrite_object(own_.repository(), archive_.object_of_file(name), base::as_bytes(text),
                     repository::Secrecy::metadata);
      note_repaired(name);
      cleared_marks_.push_back(archive_.object_of_file(name).text());
    }
  }

  void repair_segments(const std::set<std::string>& lost, const base::Cancellation& cancellation) {
    for (const auto timeline : own_.timelines()) {
      std::vector<walstream::SegmentCopy> suspects;
      archive_.list_from({timeline, {}}, [&](const walstream::SegmentCopy& copy) {
        if (own_.is_damaged(copy.id) || lost.contains(archive_.object_of(copy).text()))
          suspects.push_back(copy);
      });
      for (const auto& copy : suspects) {
        cancellation.check();
        repair_copy(copy);
      }
    }
  }

  void copy_missing(const base::Cancellation& cancellation) {
    for (const auto& history : own_.lines()) {
      auto start = own_.backups().empty() ? Lsn{} : postgres::max_lsn;
      for (const auto& each : own_.backups())
        if (Catalog::leads_to(each, history)) start = std::min(start, each.record.start);
      std::map<SegmentId, std::uint64_t> held_bytes;
      for (const auto& held : own_.wal().list_along_history(history, start))
        held_bytes[held.id] = held.bytes;
      for (const auto& offered : donor_->wal().list_along_history(history, start)) {
        const auto id = offered.id;
        cancellation.check();
        if (offered.bytes > held_bytes[id] && id.start >= own_.horizon(id.timeline) &&
            copy_segment(donor_->wal(), archive_, id, report_.problems) > held_bytes[id])
          note_repaired(archive_.segment_size().name_of(id));
      }
    }
  }

 private:
  void note_repaired(const std::string& name) {
    report_.repaired.insert(own_.generation().root() + name);
    cleared_marks_.push_back(archive_.mark_of(name));
  }

  // The hash in the copy's name proves that the bytes are the same, wherever they come from.
  std::optional<base::Buffer> find_bytes_of(const walstream::SegmentCopy& copy) const {
    std::vector<std::function<std::optional<base::Buffer>()>> sources;
    if (own_.repository().can_read_content()) {
      sources.emplace_back([&] { return own_.wal().read(copy.id); });
      for (const auto& each : own_.backups()) {
        if (each.record.start >= copy.end() || each.record.stop <= copy.id.start) continue;
        sources.emplace_back([&] {
          return read_backup_wal({own_.repository(), each.backup.id}, each.record, copy.id.start);
        });
      }
    }
    if (donor_ != nullptr) sources.emplace_back([&] { return donor_->wal().read(copy.id); });
    for (const auto& source : sources) {
      std::optional<base::Buffer> bytes;
      base::damage_in([&] { bytes = source(); });
      if (bytes && archive_.is_prefix(copy, bytes->bytes())) return bytes;
    }
    return std::nullopt;
  }

  void repair_copy(const walstream::SegmentCopy& copy) {
    const auto& repository = own_.repository();
    const auto object = archive_.object_of(copy);
    const auto name = archive_.segment_size().name_of(copy.id);
    const bool is_readable = repository.can_read_content()
                                 ? !base::damage_in([&] { archive_.read(copy); })
                                 : repository.objects().is_readable(object);
    if (is_readable) return;
    if (const auto bytes = find_bytes_of(copy)) {
      rewrite_object(repository, object, bytes->bytes().first(copy.bytes),
                     repository::Secrecy::content);
      return note_repaired(name);
    }
    report_.problems.push_back(fmt::format(
        "the WAL segment {}{} is lost, so no recovery can pass {} on timeline {}",
        own_.generation().root(), name, copy.id.start.text(), number_of(copy.id.timeline)));
  }

  const Catalog& own_;
  const walstream::WalArchive& archive_;
  const Catalog* donor_;
  RepairReport& report_;
  std::vector<std::string> cleared_marks_;
};

}  // namespace

void repair_wal(const repository::Repository& repository, repository::Journal& journal,
                const std::set<std::string>& lost, const repository::Repository* other,
                MissingWal missing_wal, RepairReport& report, const engine::Context& context) {
  const auto& cancellation = context.cancellation;
  const auto others = other != nullptr && other->subject()
                          ? std::optional<repository::Journal>(*other)
                          : std::nullopt;
  const walstream::Generations generations(repository, journal);
  for (const auto& generation : generations.all()) {
    std::optional<Catalog> donor;
    if (others && walstream::Generations(*other, *others).find(generation.id) != nullptr)
      donor.emplace(*other, *others, cancellation, generation.id);
    // Each step sees what the step before has stored.
    const auto run = [&](const std::function<void(GenerationRepair&)>& step) {
      const Catalog own(repository, journal, cancellation, generation.id);
      GenerationRepair work(own, donor ? &*donor : nullptr, report);
      step(work);
      repository::Verdict verdict{.valid_objects = work.cleared_marks()};
      std::erase_if(verdict.valid_objects,
                    [&](const std::string& mark) { return !journal.is_damaged(mark); });
      if (!verdict.is_empty()) journal.record(verdict);
    };
    run([&](GenerationRepair& work) { work.repair_segments(lost, cancellation); });
    try {
      if (donor) check_same_history(*donor, repository, journal, cancellation);
    } catch (const walstream::Refusal&) {
      context.events.note(
          fmt::format("{} has another history in generation {}, so no missing WAL is taken from it",
                      base::quote(other->location()), generation.number));
      donor.reset();
    }
    run([](GenerationRepair& work) { work.repair_small_files(); });
    if (donor && missing_wal == MissingWal::copy)
      run([&](GenerationRepair& work) { work.copy_missing(cancellation); });
  }
}

}  // namespace barge::backup

#include "walstream/segments/receiver_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/environment.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace barge::walstream {
namespace {

using transport::ObjectName;

constexpr const char* receiver_records_prefix = "receiver/";
constexpr std::string_view gap_directory = "wal/gaps/";

// The names of each spool's records, oldest first.
std::map<std::string, std::vector<ObjectName>> list_records(const WalArchive& archive) {
  std::map<std::string, std::vector<ObjectName>> names;
  for (const auto& name : archive.list(receiver_records_prefix)) {
    const auto object = archive.object(receiver_records_prefix + name);
    if (object.text() != repository::receiver_barrier_name)
      names[name.substr(0, name.rfind('-'))].push_back(object);
  }
  return names;
}

}  // namespace

void declare_fields(ReceiverRecord& record, base::Fields& field) {
  field("spool_id", record.spool_id);
  field("host", record.host);
  field("spool_path", record.spool_path);
  field("time", record.time);
  field("interval_milliseconds", record.interval);
  field("slot", record.slot);
  field("streaming", record.is_streaming);
  field("synchronous", record.is_synchronous);
  field("timeline", record.timeline);
  field("stored_end", record.stored_end);
  field("caught_up", record.caught_up);
  field("standby", record.is_from_standby);
  field("copy", record.is_copy);
}

void try_to_remove(transport::Store& store, const ObjectName& name) {
  try {
    store.remove(name);
  } catch (const base::Error& error) {
    if (error.kind() == base::ErrorKind::cancelled) throw;
  }
}

// Records are ordered by a number, since a clock can go back.
void store_receiver_record(const WalArchive& archive, const ReceiverRecord& record) {
  const auto& repository = archive.repository();
  const auto earlier = list_records(archive)[record.spool_id];
  const auto last_name = earlier.empty() ? "" : earlier.back().text();
  const auto last =
      base::parse_integer<std::uint64_t>(last_name.substr(last_name.rfind('-') + 1)).value_or(0);
  repository.put_record(archive.object(fmt::format("{}{}-{:012}", receiver_records_prefix,
                                                   record.spool_id, last + 1)),
                        base::to_record(record));
  // Removing two records at a time gradually clears any that a crash has left behind.
  for (const auto& name : std::span(earlier).last(std::min<std::size_t>(earlier.size(), 2)))
    try_to_remove(repository.store(), name);
}

std::vector<ReceiverRecord> read_receiver_records(const WalArchive& archive, Damage& damage) {
  // A record that vanishes after the listing has been replaced by a newer record, so list again.
  for (int attempt = 0;; ++attempt) {
    std::vector<ReceiverRecord> records;
    bool has_missed_one = false;
    for (const auto& spool : list_records(archive)) {
      const auto& name = spool.second.back();
      note_damage(name.text(), damage, [&] {
        const auto fields = archive.repository().get_record(name);
        has_missed_one = has_missed_one || !fields;
        if (fields) records.push_back(base::from_record<ReceiverRecord>(*fields));
      });
    }
    if (!has_missed_one || attempt == 10) return records;
  }
}

ReceiverRecord read_receiver_record(const WalArchive& archive, const std::string& spool_id) {
  Damage ignored;
  for (const auto& record : read_receiver_records(archive, ignored))
    if (record.spool_id == spool_id) return record;
  return {};
}

std::vector<ObjectName> outdated_receiver_records(const WalArchive& archive,
                                                  const std::vector<std::string>& retired_spools) {
  std::vector<ObjectName> outdated;
  for (const auto& [spool, names] : list_records(archive)) {
    const bool is_retired = std::ranges::count(retired_spools, spool) > 0;
    outdated.insert(outdated.end(), names.begin(), names.end() - (is_retired ? 0 : 1));
  }
  return outdated;
}

ObjectName Gap::name(const WalArchive& archive) const {
  return archive.object(fmt::format("{}{:08X}-{:016X}-{:016X}", gap_directory, number_of(timeline),
                                    begin.value, end.value));
}

void store_gap(const WalArchive& archive, const Gap& gap) {
  archive.repository().put_record(gap.name(archive),
                                  base::Record()
                                      .add_number("time", base::to_number(base::now()))
                                      .add("host", base::host_name()));
}

std::vector<Gap> read_gaps(const WalArchive& archive) {
  std::vector<Gap> gaps;
  for (const auto& name : archive.list(gap_directory)) {
    std::vector<std::uint64_t> numbers;
    for (const auto field : base::split(name, '-'))
      numbers.push_back(base::parse_integer<std::uint64_t>(field, 16).value_or(0));
    if (numbers.size() == 3)
      gaps.push_back({static_cast<Timeline>(numbers[0]), Lsn{numbers[1]}, Lsn{numbers[2]}});
  }
  return gaps;
}

}  // namespace barge::walstream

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

constexpr const char* directory = "receiver/";
constexpr std::string_view gap_directory = "wal/gaps/";

// For each spool, in order.
std::map<std::string, std::vector<ObjectName>> list_records(const archive::Repository& repository) {
  std::map<std::string, std::vector<ObjectName>> names;
  repository.store().list(directory, [&](const ObjectName& name, std::uint64_t) {
    names[name.text().substr(0, name.text().rfind('-'))].push_back(name);
  });
  return names;
}

ReceiverRecord decode(const archive::Record& fields) {
  ReceiverRecord record{fields.text("spool_id"),
                        fields.text("host"),
                        fields.text("spool_path"),
                        base::time_from_number(fields.number("time")),
                        std::chrono::milliseconds(fields.number("interval_milliseconds")),
                        fields.text("slot"),
                        fields.is_set("streaming"),
                        fields.is_set("synchronous"),
                        static_cast<Timeline>(fields.number("timeline")),
                        Lsn{fields.number("stored_end")}};
  if (fields.is_set("caught_up"))
    record.caught_up = base::time_from_number(fields.number("caught_up"));
  record.is_from_standby = fields.is_set("standby");
  return record;
}

archive::Record encode(const ReceiverRecord& record) {
  return archive::Record()
      .add("spool_id", record.spool_id)
      .add("host", record.host)
      .add("spool_path", record.spool_path)
      .add_number("time", base::to_number(record.time))
      .add_number("interval_milliseconds", static_cast<std::uint64_t>(record.interval.count()))
      .add("slot", record.slot)
      .add_number("streaming", record.is_streaming)
      .add_number("synchronous", record.is_synchronous)
      .add_number("timeline", number_of(record.timeline))
      .add_number("stored_end", record.stored_end.value)
      .add_number("caught_up", base::to_number(record.caught_up.value_or(base::Time())))
      .add_number("standby", record.is_from_standby);
}

}  // namespace

void try_to_remove(transport::Store& store, const ObjectName& name) {
  try {
    store.remove(name);
  } catch (const base::Error& error) {
    if (error.kind() == base::ErrorKind::cancelled) throw;
  }
}

// They are numbered, since a clock can go back.
void store_receiver_record(const archive::Repository& repository, const ReceiverRecord& record) {
  const auto spool = directory + record.spool_id;
  const auto earlier = list_records(repository)[spool];
  const auto last =
      earlier.empty()
          ? 0
          : base::parse_integer<std::uint64_t>(earlier.back().text().substr(spool.size() + 1))
                .value_or(0);
  repository.put_record(ObjectName(fmt::format("{}-{:012}", spool, last + 1)), encode(record));
  // Two, so that what a crash has left goes in time.
  for (const auto& name : std::span(earlier).last(std::min<std::size_t>(earlier.size(), 2)))
    try_to_remove(repository.store(), name);
}

std::vector<ReceiverRecord> read_receiver_records(const archive::Repository& repository,
                                                  Damage& damage) {
  // One that vanishes has a successor.
  for (int attempt = 0;; ++attempt) {
    std::vector<ReceiverRecord> records;
    bool has_missed_one = false;
    for (const auto& spool : list_records(repository)) {
      const auto& name = spool.second.back();
      note_damage(name.text(), damage, [&] {
        const auto fields = repository.get_record(name);
        has_missed_one = has_missed_one || !fields;
        if (fields) records.push_back(decode(*fields));
      });
    }
    if (!has_missed_one || attempt == 10) return records;
  }
}

ReceiverRecord read_receiver_record(const archive::Repository& repository,
                                    const std::string& spool_id) {
  Damage ignored;
  for (const auto& record : read_receiver_records(repository, ignored))
    if (record.spool_id == spool_id) return record;
  return {};
}

std::vector<ObjectName> outdated_receiver_records(const archive::Repository& repository,
                                                  const std::vector<std::string>& retired_spools) {
  std::vector<ObjectName> outdated;
  for (const auto& [spool, names] : list_records(repository)) {
    const bool is_retired =
        std::ranges::count(retired_spools, spool.substr(spool.find('/') + 1)) > 0;
    outdated.insert(outdated.end(), names.begin(), names.end() - (is_retired ? 0 : 1));
  }
  return outdated;
}

ObjectName Gap::name() const {
  return ObjectName(fmt::format("{}{:08X}-{:016X}-{:016X}", gap_directory, number_of(timeline),
                                begin.value, end.value));
}

void store_gap(const archive::Repository& repository, const Gap& gap) {
  repository.put_record(gap.name(), archive::Record()
                                        .add_number("time", base::to_number(base::now()))
                                        .add("host", base::host_name()));
}

std::vector<Gap> read_gaps(const archive::Repository& repository) {
  std::vector<Gap> gaps;
  repository.store().list(std::string(gap_directory), [&](const ObjectName& name, std::uint64_t) {
    std::vector<std::uint64_t> numbers;
    for (const auto field :
         base::split(std::string_view(name.text()).substr(gap_directory.size()), '-'))
      numbers.push_back(base::parse_integer<std::uint64_t>(field, 16).value_or(0));
    if (numbers.size() == 3)
      gaps.push_back({static_cast<Timeline>(numbers[0]), Lsn{numbers[1]}, Lsn{numbers[2]}});
  });
  return gaps;
}

}  // namespace barge::walstream

#include "repository/journal_objects.h"

#include <fmt/core.h>

#include "base/text.h"

namespace barge::repository {
namespace {

using transport::ObjectName;

constexpr std::size_t number_digits = 12;
constexpr std::uint64_t most_missing_records = 100'000;

// Returns zero if the name contains no number.
std::uint64_t number_in(const ObjectName& name) {
  const auto digits = name.text().substr(name.text().rfind('/') + 1, number_digits);
  return base::parse_integer<std::uint64_t>(digits).value_or(0);
}

}  // namespace

ObjectName record_name(std::uint64_t number, RecordCopy copy) {
  return ObjectName(fmt::format("journal/{:09}/{:012}.{}", number / 1000, number,
                                copy == RecordCopy::first ? 1 : 2));
}

ObjectName summary_name(std::uint64_t number) {
  return ObjectName(fmt::format("summaries/{:012}", number));
}

JournalEnd JournalEnd::find(const Repository& repository, std::uint64_t after) {
  JournalEnd end{after};
  repository.store().list_after(
      "journal/", record_name(after, RecordCopy::second).text(),
      [&](const ObjectName& name, std::uint64_t /*size*/) {
        const auto number = number_in(name);
        const bool is_first = name.text() == record_name(number, RecordCopy::first).text();
        if (!is_first && name.text() != record_name(number, RecordCopy::second).text()) return;
        if (number - end.number > most_missing_records)
          throw_damaged_object(name,
                               "its number is far higher than the number of any other record");
        end = {number, is_first};
      });
  return end;
}

std::vector<std::uint64_t> list_summaries(const Repository& repository) {
  std::vector<std::uint64_t> numbers;
  repository.store().list("summaries/", [&](const ObjectName& name, std::uint64_t /*size*/) {
    if (name.text() == summary_name(number_in(name)).text() && name.text() != journal_barrier_name)
      numbers.push_back(number_in(name));
  });
  return numbers;
}

std::optional<Record> read_record(const Repository& repository, std::uint64_t number,
                                  RecordCopy copy) {
  auto record = read_if_intact(repository, record_name(number, copy));
  try {
    if (record) JournalState().apply(number, *record);
  } catch (const UnknownRecordKind&) {
    throw;
  } catch (const base::Error&) {
    record.reset();
  }
  return record;
}

std::optional<JournalState> read_summary(const Repository& repository, const ObjectName& name) {
  const auto record = read_if_intact(repository, name);
  try {
    return record ? std::optional(base::from_record<JournalState>(*record)) : std::nullopt;
  } catch (const base::Error&) {
    return std::nullopt;
  }
}

}  // namespace barge::repository

#pragma once

// Where a journal's records and summaries are stored.

#include <optional>
#include <vector>

#include "repository/journal_state.h"
#include "repository/repository.h"

namespace barge::repository {

// Each record is stored twice. The writer that stores the first copy owns the record's number.
enum class RecordCopy : bool { first, second };

transport::ObjectName record_name(std::uint64_t number, RecordCopy copy);
transport::ObjectName summary_name(std::uint64_t number);

// The end of the journal in the store. `find` lists only the records after the number `after`.
struct JournalEnd {
  std::uint64_t number = 0;
  bool lacks_second_copy = false;

  static JournalEnd find(const Repository& repository, std::uint64_t after);
};

// Oldest first.
std::vector<std::uint64_t> list_summaries(const Repository& repository);

// These two return nothing if the object is missing or damaged, or has a field that makes no sense.
// `read_record` throws for a kind of record that this release does not know.
std::optional<Record> read_record(const Repository& repository, std::uint64_t number,
                                  RecordCopy copy);
std::optional<JournalState> read_summary(const Repository& repository,
                                         const transport::ObjectName& name);

}  // namespace barge::repository

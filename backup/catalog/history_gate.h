#pragma once

#include <chrono>

#include "repository/journal.h"
#include "walstream/segments/wal_writer.h"

namespace barge::backup {

// Returns the generation to which the gate would admit a backup's writer, or throws as the gate
// would. It stores nothing.
walstream::Generation check_admission(const repository::Repository& repository,
                                      const walstream::WalWriter& writer,
                                      const base::Cancellation& cancellation);

// Admits a writer to the generation whose history it continues, and records adoptions.
// docs/guide/histories.md gives the rules.
class HistoryGate : public walstream::Gate {
 public:
  explicit HistoryGate(const base::Cancellation& cancellation) : cancellation_(cancellation) {}

  walstream::Admission admit(const repository::Repository& repository,
                             const walstream::WalWriter& writer, bool adopts) override;
  // The same, with a journal that the caller has. It is brought up to date.
  walstream::Admission admit(repository::Journal& journal, const walstream::WalWriter& writer,
                             bool adopts);
  void review(const walstream::WalArchive& archive, postgres::SegmentId id,
              base::Bytes bytes) override;

 private:
  // A refusal is cached, since a waiting receiver asks repeatedly and a long archive is slow to
  // list.
  struct LastRefusal {
    walstream::Refusal refusal;
    std::string cache_key;
    std::chrono::steady_clock::time_point expires;
  };

  const base::Cancellation& cancellation_;
  std::optional<LastRefusal> last_refusal_;
  // The cache for `review`. While the journal ends at this record, every backup's WAL ends in one
  // of the `backup_ends_`.
  std::optional<std::pair<std::string, std::uint64_t>> reviewed_journal_;
  std::set<postgres::SegmentId> backup_ends_;
};

}  // namespace barge::backup

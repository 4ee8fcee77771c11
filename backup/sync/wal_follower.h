#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>

#include "backup/sync/sync.h"
#include "repository/journal.h"
#include "walstream/segments/wal_view.h"

namespace barge::backup {

// Copies the WAL that arrives between two runs of `sync_history`, with a few requests and without
// the second repository's lock. The references must outlive this object.
class WalFollower {
 public:
  WalFollower(const repository::Repository& first, const repository::Repository& second,
              const engine::Context& context)
      : first_(first), second_(second), context_(context) {}

  // `sync_all` is called instead, at first and whenever more than the end of the WAL may have
  // changed.
  void advance(SyncReport& report, const std::function<void()>& sync_all);
  // The caller is about to compare everything by `journal`, so the first `advance` need not.
  void start_from(const repository::Journal& journal) { mark_ = make_mark(journal); }

 private:
  // How far the second repository has the first repository's present generation.
  struct Mark {
    std::uint64_t journal_number = 0;
    std::string journal_state;
    std::chrono::steady_clock::time_point time;
    walstream::WalArchive archive;
    walstream::Histories histories;
    // The last segment of each timeline that may still grow.
    std::map<postgres::Timeline, walstream::AvailableSegment> ends;
  };

  Mark make_mark(const repository::Journal& journal) const;
  bool has_journal_changed(Mark& mark) const;
  bool try_copy_from(Mark& mark, SyncReport& report) const;

  const repository::Repository& first_;
  const repository::Repository& second_;
  const engine::Context& context_;
  std::optional<Mark> mark_;
};

}  // namespace barge::backup

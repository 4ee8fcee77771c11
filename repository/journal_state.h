#pragma once

// The state that results from applying a journal's records. This code does no I/O.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fields.h"
#include "base/time.h"
#include "repository/repository.h"

namespace barge::repository {

// A published backup. Its files are in the Snapshot of the same id.
struct Backup {
  std::string id;
  // The number of the record that published the backup. Backups are ordered by this number, never
  // by a clock.
  std::uint64_t number = 0;
  base::Time started;
  base::Time finished;
  std::string host;
  std::uint64_t files = 0;
  // The size of the files' content, not counting holes.
  std::uint64_t bytes = 0;
  // The number of bytes that the backup added to the repository.
  std::uint64_t stored_bytes = 0;
  // Fields that the creator of the backup defines.
  Record details;
  // For a copy made by `sync`, the id of the repository that had the backup first.
  std::string origin;

  bool is_pinned = false;
  // The last verification found that the backup cannot be restored in full.
  bool is_damaged = false;
  // When all of the backup's content was last read and found valid.
  std::optional<base::Time> verified;
  // For a pin that `sync` copied here, the id of the repository in which a user set the pin.
  std::string pin_origin;
  // The Repository::key_number of the key that wrote the backup.
  std::uint64_t key_number = 0;
};

void declare_fields(Backup& backup, base::Fields& field);

// The pin of a restore that is running.
struct Hold {
  std::string backup;
  base::Time lapses;

  // The hold of an instant restore lasts until it is released, or the backup is unpinned.
  static constexpr base::Time never = base::Time::max();
};

void declare_fields(Hold& hold, base::Fields& field);

// A test restore.
struct Drill {
  base::Time time;
  std::string backup;
  // Empty if the drill passed.
  std::string failure;
};

void declare_fields(Drill& drill, base::Fields& field);

// Maps each numbered log that is stored beside the backups, such as a timeline's WAL, to the
// position before which the log has expired.
using Horizons = std::map<std::uint64_t, std::uint64_t>;

// What one record of the kind `expire` has expired.
struct Expiry {
  // These objects may still have to be removed from the store.
  std::vector<std::string> objects;
  std::vector<Backup> backups;
};

void declare_horizons(Horizons& horizons, base::Fields& field);

// A mark in `damaged_objects` that concerns a backup is one of these prefixes followed by the
// backup's id. The mark is removed when the backup expires. A conflict mark means that another
// server on the backup's timeline contradicts the backup.
inline constexpr std::string_view conflict_mark_prefix = "conflict:";
// A stray mark is like a conflict mark, but the backup has no commit that the other server lacks.
inline constexpr std::string_view stray_mark_prefix = "stray:";

// These two prefixes are followed by an object's name, and keep later backups from reusing that
// object. A healed object is damaged, but readers get its content from its parity or from another
// copy.
inline constexpr std::string_view healed_mark_prefix = "healed:";
// A retired object is damaged, but a repair has moved every backup away from it.
inline constexpr std::string_view retired_mark_prefix = "retired:";

struct UnknownRecordKind : base::Error {
  using Error::Error;
};

struct JournalState {
  // The backups that have not expired, oldest first.
  std::vector<Backup> backups;
  // The key is the hold's token.
  std::map<std::string, Hold> holds;
  std::set<std::string> damaged_objects;
  // The expiries whose objects may not all have been removed yet, keyed by record number.
  std::map<std::uint64_t, Expiry> unswept;
  Horizons horizons;
  // The records of the kinds `adopt` and `remove_branch`, oldest first.
  std::vector<Record> adoptions;
  std::vector<Record> removed_branches;
  // The ids of all copies that were ever published here.
  std::set<std::string> copied;
  // Maps each backup that was unpinned, even if it has since expired, to the origin of the removed
  // pin.
  std::map<std::string, std::string> unpinned;
  // When the first backup was published, and when the newest backup was last verified in full.
  std::optional<base::Time> first_published;
  std::optional<base::Time> last_verified;
  std::optional<Drill> last_drill;
  // Where the next sample of `verify` starts.
  std::uint64_t sample_position = 0;
  // The retention rules of the last expiry that recorded them.
  Record retention;
  // The number of the last record that has rebuilt the state. No earlier record is needed.
  std::uint64_t rebuilt_at = 0;

  // Returns null if no backup has exactly this id.
  const Backup* find(std::string_view id) const;
  // Throws UnknownRecordKind for a kind of record that this release does not know.
  void apply(std::uint64_t number, const Record& record);
};

void declare_fields(JournalState& state, base::Fields& field);

}  // namespace barge::repository

#include "backup/restore/space_check.h"

#include "backup/restore/paths.h"
#include "backup/restore/section_copy.h"
#include "repository/snapshot/snapshot_reader.h"

namespace barge::backup {

void check_space(const repository::Repository& repository, const Plan& plan,
                 const RestoreDestination& destination, bool writes_files, bool copies_wal) {
  const auto& snapshot = plan.wal.snapshot();
  const auto& options = destination.options();
  const auto bytes_of = [&](const std::string& name) -> std::uint64_t {
    const auto* found = snapshot.find(name);
    if (found == nullptr || (!writes_files && name != section::wal)) return 0;
    auto bytes = found->bytes + found->entries * 256;
    if (options.only_databases.empty() || options.target.is_salvage) return bytes;
    for_each_entry(repository, snapshot, name, [&](const archive::Entry& entry) {
      if (is_left_out(entry, plan, options))
        bytes -= std::min(bytes, archive::ContentCursor(entry).remaining_bytes());
    });
    return bytes;
  };
  // A server needs two more segments to be promoted.
  const auto segment_bytes = plan.wal.segment_size().bytes();
  const auto copied = copies_wal ? plan.segment_count() * segment_bytes : 0;
  std::vector<SpaceNeed> needs{
      {destination.directory(), bytes_of(section::data)},
      {destination.wal_location(), std::max(bytes_of(section::wal), copied) + 2 * segment_bytes}};
  for (const auto& tablespace : destination.tablespaces().backed_up())
    needs.push_back({tablespace.location, bytes_of(section::tablespace(tablespace.oid))});
  check_free_space(needs);
}

}  // namespace barge::backup

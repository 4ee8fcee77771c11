#include "backup/catalog/cluster_record.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace barge::backup {
namespace {

constexpr std::array<std::string_view, 3> kind_names{"primary", "standby", "offline"};

BackupKind parse_kind(const std::string& name) {
  const auto* found = std::ranges::find(kind_names, name);
  if (found == kind_names.end()) base::throw_damaged("a record is not that of a cluster's backup");
  return static_cast<BackupKind>(found - kind_names.begin());
}

}  // namespace

std::string section::tablespace(std::uint32_t oid) { return "tablespace-" + std::to_string(oid); }

std::string_view name_of(BackupKind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

void declare_fields(ClusterRecord& record, base::Fields& field) {
  field("system_identifier", record.system_identifier);
  field("major_version", record.major_version);
  field("catalog_version", record.catalog_version);
  field("wal_segment_bytes", record.wal_segment_bytes);
  // This throws for a size that PostgreSQL does not allow.
  if (field.is_reading()) (void)postgres::SegmentSize(record.wal_segment_bytes);
  field.converted("kind", record.kind, name_of, parse_kind);
  field("label", record.label);
  field("start_lsn", record.start);
  field("stop_lsn", record.stop);
  field("start_timeline", record.start_timeline);
  field("stop_timeline", record.stop_timeline);
  field("history", record.history);
  field("start_time", record.start_time);
  field("stop_time", record.stop_time);
  field.converted("tablespace_map", record.tablespaces, postgres::format_tablespace_map,
                  postgres::parse_tablespace_map);
  field("checked_pages", record.has_checked_pages);
  field("checksum_failures", record.checksum_failures);
  field("damaged_file", record.damaged_files);
  field("host", record.host);
  field("data_directory", record.data_directory);
  field("config_file", record.config_file);
  field("hba_file", record.hba_file);
  field("ident_file", record.ident_file);
  field("in_recovery", record.was_in_recovery);
  field("may_lag", record.may_lag);
  field("generation", record.generation);
  field("wal_end", record.wal_end);
  field("wal_end_name_hash", record.wal_end_name_hash);
  field("wal_to_last_commit", record.wal_to_last_commit);
  field("last_commit", record.last_commit);
  field("commit_free_from", record.commit_free_from);
  field("next_xid", record.next_xid);
  field("secret_file", record.secret_files);
  field("locale", record.locales);
  field("minimal_wal", record.has_minimal_wal);
  field("copy_mark", record.copy_mark);
  field("streamed", record.is_streamed);
  field("lacking_file", record.lacking_files);
  field("server_started", record.server_started);
  field("guided", record.is_guided);
  field("read_all_reason", record.read_all_reason);
  field("compared_until", record.compared_until);
}

postgres::Lsn ClusterRecord::end_of_own_wal() const {
  return kind == BackupKind::primary ? postgres::Lsn{base::round_up(stop.value, wal_segment_bytes)}
                                     : stop;
}

postgres::Lsn ClusterRecord::end_of_own_wal_on(const postgres::TimelineHistory& line) const {
  const auto* const span = line.find(stop_timeline);
  return span == nullptr ? stop : std::max(stop, std::min(end_of_own_wal(), span->end));
}

bool ClusterRecord::is_in(const base::Record& record) { return record.is_set("wal_segment_bytes"); }

}  // namespace barge::backup

#include "backup/restore/restore_options.h"

namespace barge::backup {

void declare_fields(RestoreOptions& options, base::Fields& field) {
  field("directory", options.directory);
  field("target", options.target.kind);
  field("time", options.target.time);
  field("lsn", options.target.lsn);
  field("xid", options.target.xid);
  field("name", options.target.name);
  field("exclusive", options.target.is_exclusive);
  field("backup", options.target.backup);
  field("timeline", options.target.timeline);
  field("salvage", options.target.is_salvage);
  field("pause", options.pauses);
  field("delta", options.delta);
  field("dry_run", options.dry_run);
  field("tablespace_map", options.tablespace_map);
  field("set", options.settings);
  field("keep_settings", options.keeps_settings);
  field("standby", options.is_standby);
  field("primary", options.primary);
  field("slot", options.slot);
  field("copy_wal", options.copies_wal);
  field("wal_get", options.wal_get_arguments);
  field("whereabouts", options.repository_whereabouts);
  field("waldir", options.wal_directory);
  field("start", options.starts);
  field("pg_bin", options.programs);
  if (!field.is_reading()) return;
  options.is_for_another_host = true;
  if (options.target.kind > Target::Kind::name)
    transport::throw_malformed("a kind of target that this barge does not know");
}

void declare_fields(RestoreResult& result, base::Fields& field) {
  field("directory", result.directory);
  field("backup", result.backup);
  field("timeline", result.timeline);
  field("last_record", result.last_record);
  field("last_commit", result.last_commit);
  field("wal_segments", result.wal_segments);
  field("start_command", result.start_command);
  field("log_file", result.log_file);
  field("loss", result.losses);
  field("lost_wal", result.lost_wal);
}

}  // namespace barge::backup

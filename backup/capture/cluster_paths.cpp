#include "backup/capture/cluster_paths.h"

#include <fmt/core.h>

#include <array>

#include "backup/catalog/cluster_record.h"
#include "base/error.h"
#include "base/refused.h"
#include "base/text.h"
#include "postgres/files/control_file.h"
#include "postgres/files/data_directory.h"

namespace barge::backup {
namespace {

using namespace std::string_view_literals;

// Either the server empties these directories at startup, or their contents would tie a restored
// cluster to its source.
constexpr std::array emptied_directories{
    "pg_dynshmem"sv,  "pg_notify"sv,   "pg_replslot"sv, "pg_serial"sv,
    "pg_snapshots"sv, "pg_stat_tmp"sv, "pg_subtrans"sv, "pg_wal/archive_status"sv};

constexpr std::array skipped_paths{
    "backup_label"sv,   "backup_label.old"sv,         manifest_path,
    record_path,        "current_logfiles.tmp"sv,     postgres::control_file_path,
    "lost+found"sv,     "postgresql.auto.conf.tmp"sv, "postmaster.opts"sv,
    "postmaster.pid"sv, "recovery.signal"sv,          "standby.signal"sv,
    "tablespace_map"sv, "tablespace_map.old"sv,       instant_path};

constexpr std::array other_vital_names{
    "PG_VERSION"sv, "pg_commit_ts"sv,    "pg_logical"sv,           "pg_twophase"sv,
    "pg_wal"sv,     "postgresql.conf"sv, "postgresql.auto.conf"sv, "pg_hba.conf"sv};

}  // namespace

bool is_vital(const archive::RelativePath& path, bool is_regular_file) {
  const std::string_view text = path.text();
  const auto top = text.substr(0, text.find('/'));
  if (is_regular_file && postgres::is_relation_directory(path.parent_text())) {
    return postgres::RelationFile::parse(path.name()) ||
           base::is_one_of(path.name(), {"PG_VERSION", "pg_filenode.map"});
  }
  return postgres::holds_cluster_data(top) || base::is_one_of(top, other_vital_names) ||
         base::is_one_of(text, emptied_directories);
}

bool is_transient(const archive::RelativePath& path) {
  const std::string_view name = path.name();
  if (path.parent_text() == "pg_wal") return name != "archive_status";
  return name.starts_with("pgsql_tmp") || name.starts_with("pg_internal.init") ||
         base::is_one_of(path.parent_text(), emptied_directories) ||
         base::is_one_of(path.text(), skipped_paths);
}

UserExclusions::UserExclusions(const std::vector<std::string>& patterns,
                               const std::string& data_directory) {
  const auto top = data_directory + '/';
  for (const auto& pattern : patterns)
    exclusions_.patterns.push_back(pattern.starts_with(top) ? "./" + pattern.substr(top.size())
                                                            : pattern);
}

bool UserExclusions::match(const archive::RelativePath& path, bool is_regular_file) const {
  if (exclusions_.patterns.empty() || !exclusions_.match("./" + path.text(), path)) return false;
  if (!is_vital(path, is_regular_file)) return true;
  base::throw_refused(
      fmt::format("--exclude matches {}, without which the cluster cannot be restored",
                  base::quote(path.text())),
      "'./log' matches only at the top of the data directory, and 'log' matches at any depth");
}

}  // namespace barge::backup

#include "cli/output/backup_listing.h"

#include <fmt/core.h>

#include "backup/catalog/cluster_record.h"
#include "base/text.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

using backup::ClusterRecord;
using repository::Backup;

std::optional<ClusterRecord> cluster_of(const Backup& backup) {
  if (!ClusterRecord::is_in(backup.details)) return std::nullopt;
  return base::from_record<ClusterRecord>(backup.details);
}

std::string_view kind_of(const std::optional<ClusterRecord>& cluster) {
  return cluster ? backup::name_of(cluster->kind) : "files";
}

std::string label_of(const Backup& backup, const std::optional<ClusterRecord>& cluster) {
  return cluster ? cluster->label : backup.details.text("label");
}

std::string state_of(const Backup& backup, const std::optional<ClusterRecord>& cluster) {
  std::string state = backup.is_damaged ? "DAMAGED" : backup.verified ? "verified" : "unverified";
  if (cluster && cluster->checksum_failures > 0) state += ",bad-pages";
  if (backup.is_pinned) state += ",pinned";
  return state;
}

}  // namespace

std::string label_of(const Backup& backup) { return label_of(backup, cluster_of(backup)); }

std::string state_of(const Backup& backup) { return state_of(backup, cluster_of(backup)); }

JsonObject backup_as_json(const Backup& backup) {
  const auto cluster = cluster_of(backup);
  JsonObject object;
  object.text("id", backup.id)
      .text("kind", kind_of(cluster))
      .name("label", label_of(backup, cluster))
      .text("started", base::format_utc(backup.started))
      .text("finished", base::format_utc(backup.finished))
      .name("host", backup.host)
      .number("files", backup.files)
      .number("bytes", backup.bytes)
      .number("bytes_stored", backup.stored_bytes)
      .boolean("pinned", backup.is_pinned)
      .boolean("damaged", backup.is_damaged);
  if (backup.verified) object.text("verified", base::format_utc(*backup.verified));
  if (cluster) {
    object.text("start_lsn", cluster->start.text())
        .text("stop_lsn", cluster->stop.text())
        .number("timeline", number_of(cluster->stop_timeline))
        .boolean("checksums_checked", cluster->has_checked_pages)
        .number("checksum_failures", cluster->checksum_failures);
  }
  return object;
}

std::string backups_as_table(const std::vector<Backup>& backups,
                             const std::set<std::string>& other_history) {
  std::string table;
  const auto add_row = [&](const auto&... cells) {
    table += fmt::format("{:<22}  {:<25}  {:<7}  {:>9}  {:>9}  {:>9}  {:<10}  {}", cells...);
    table.erase(table.find_last_not_of(' ') + 1) += '\n';
  };
  if (!backups.empty())
    add_row("ID", "FINISHED", "KIND", "FILES", "SIZE", "STORED", "STATE", "LABEL");
  for (const auto& backup : backups) {
    const auto cluster = cluster_of(backup);
    add_row(base::escape(backup.id),
            base::format_time(std::chrono::ceil<std::chrono::seconds>(backup.finished)),
            kind_of(cluster), backup.files, format_size(backup.bytes),
            format_size(backup.stored_bytes),
            state_of(backup, cluster) + (other_history.contains(backup.id) ? ",other-history" : ""),
            base::escape(label_of(backup, cluster)));
  }
  return table;
}

}  // namespace barge::cli

#include "backup/restore/salvage.h"

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "postgres/files/relation_path.h"

namespace barge::backup {
namespace {

namespace fs = std::filesystem;

// A server does not start without these, and they may be empty.
constexpr std::array required_directories{"base",
                                          "global",
                                          "pg_commit_ts",
                                          "pg_dynshmem",
                                          "pg_logical",
                                          "pg_logical/mappings",
                                          "pg_logical/snapshots",
                                          "pg_multixact",
                                          "pg_multixact/members",
                                          "pg_multixact/offsets",
                                          "pg_notify",
                                          "pg_replslot",
                                          "pg_serial",
                                          "pg_snapshots",
                                          "pg_stat",
                                          "pg_stat_tmp",
                                          "pg_subtrans",
                                          "pg_tblspc",
                                          "pg_twophase",
                                          "pg_xact"};

// Only a relation's pages have a header that the server checks. It would take the filler in any
// other file, such as the commit log, for data.
void set_aside(const RestoreDestination& destination, const ClusterRecord& record,
               const std::string& path, base::Events& events) {
  const auto file = destination.directory() / path;
  if (postgres::relation_file_at(path) || !fs::exists(file)) return;
  if (file.filename() == "PG_VERSION")
    return destination.replace_file(path,
                                    base::as_bytes(fmt::format("{}\n", record.major_version)));
  fs::rename(file, file.native() + ".damaged");
  const bool holds_commits = path.starts_with("pg_xact/") || path.starts_with("pg_multixact/");
  events.warn(
      fmt::format("what is left of {} is in {}", base::quote(path), base::quote(path + ".damaged")),
      holds_commits ? "without that file, the server cannot tell which of some rows were committed"
                    : "");
}

// The server takes a missing segment file for the end of its relation. So a full file whose
// successor may be lost gets a successor that cannot be read.
void guard_lost_segments(const RestoreDestination& destination, const archive::Loss& loss) {
  constexpr std::uintmax_t full_segment_bytes = 1024 * base::mebibyte;
  const auto directory = fs::path(loss.path).parent_path();
  if (!postgres::is_relation_directory(directory.native()) ||
      !fs::is_directory(destination.directory() / directory))
    return;
  std::vector<std::string> successors;
  for (const auto& item : fs::directory_iterator(destination.directory() / directory)) {
    const auto relation = postgres::RelationFile::parse(item.path().filename().native());
    if (!relation || item.file_size() != full_segment_bytes) continue;
    successors.push_back(
        fmt::format("{}.{}", (directory / item.path().stem()).native(), relation->segment + 1));
  }
  for (const auto& path : successors) {
    if (loss.may_include(archive::RelativePath::parse(path)) &&
        !fs::exists(destination.directory() / path))
      destination.write_file(path, archive::lost_bytes_filler().first(8 * base::kibibyte));
  }
}

}  // namespace

void finish_salvage(const RestoreDestination& destination, const ClusterRecord& record,
                    const RestoreResult& result, base::Events& events) {
  auto text = "salvaged:" + base::random_hex() + '\n';
  const auto report = [&](const std::string& loss) {
    events.warn(loss, "");
    text += base::escape(loss) + '\n';
  };
  for (const auto& loss : result.losses) {
    report(describe(loss));
    if (loss.is_of_entries()) {
      guard_lost_segments(destination, loss);
    } else {
      set_aside(destination, record, loss.path, events);
    }
  }
  if (!result.lost_wal.empty())
    report(
        fmt::format("recovery ends early, at {}: {}", result.last_record.text(), result.lost_wal));
  for (const auto* const name : required_directories)
    if (!fs::exists(destination.directory() / name))
      destination.make_directory(destination.directory() / name);
  if (!fs::exists(destination.directory() / "PG_VERSION"))
    destination.write_file("PG_VERSION", base::as_bytes(fmt::format("{}\n", record.major_version)));
  if (!fs::exists(destination.directory() / "postgresql.conf"))
    destination.write_file("postgresql.conf", {});
  destination.write_file(salvage_path, base::as_bytes(text));
}

}  // namespace barge::backup

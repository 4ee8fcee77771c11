#include "backup/instant/instant_plan.h"

#include <fcntl.h>
#include <unistd.h>

#include <fmt/format.h>
#include "backup/restore/restore_destination.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/file_stream.h"
#include "base/small_file.h"
#include "postgres/files/relation_path.h"

namespace barge::backup {

namespace {

// The paths in the data directory of the places that may be on other disks.
std::vector<std::string> list_links(const InstantPlan& plan) {
  std::vector<std::string> links{"pg_wal"};
  for (const auto& tablespace : plan.tablespaces)
    links.push_back(postgres::tablespace_path(tablespace.oid));
  return links;
}

}  // namespace

void declare_fields(InstantPlan& plan, base::Fields& field) {
  field("result", plan.result);
  field("record", plan.record);
  field.converted("tablespace_map", plan.tablespaces, postgres::format_tablespace_map,
                  postgres::parse_tablespace_map);
  field("outside_configuration", plan.outside_configuration);
  field("pauses", plan.pauses);
  field("standby", plan.is_standby);
  field("token", plan.token);
  field("delta", plan.is_delta);
  field("inode", plan.inode);
}

std::filesystem::path InstantPlan::log_path(const std::filesystem::path& directory,
                                            const std::string& section) {
  return directory / instant_path / (section + ".log");
}

std::optional<InstantPlan> InstantPlan::read(const std::filesystem::path& directory) {
  if (!std::filesystem::is_directory(directory)) return std::nullopt;
  const auto content = base::read_small_file(directory / instant_plan_path);
  if (!content) return std::nullopt;
  auto plan = base::from_record<InstantPlan>(base::Record::from_field(*content));
  // The server removes the link of a dropped tablespace last.
  std::erase_if(plan.tablespaces, [&](const postgres::Tablespace& tablespace) {
    return !std::filesystem::is_symlink(directory / postgres::tablespace_path(tablespace.oid));
  });
  return plan;
}

void InstantPlan::write(const std::filesystem::path& directory) const {
  const base::Cancellation never;
  const auto put = [&](const std::filesystem::path& path, base::Bytes content) {
    base::FileOutput output(path, never);
    output.give_to_owner_of_directory();
    output.write(content);
    output.commit();
  };
  const auto top = base::open_file(directory, O_RDONLY | O_DIRECTORY);
  const auto own = directory / instant_path;
  std::filesystem::create_directory(own, directory);
  base::give_to_owner_of(top.get(), base::open_file(own, O_RDONLY | O_NOFOLLOW).get(),
                         own.native());
  if (::fsync(top.get()) != 0) base::throw_file_error("sync", directory.native());
  put(log_path(directory, section::data), {});
  for (const auto& tablespace : tablespaces)
    put(log_path(directory, section::tablespace(tablespace.oid)), {});
  for (const auto& link : list_links(*this))
    put(directory / link / instant_path, base::as_bytes(token + ' ' + link));
  put(directory / instant_plan_path, base::to_record(*this).encode().bytes());
}

void InstantPlan::refuse_copy(const std::filesystem::path& directory) const {
  if (directory == result.directory ||
      base::identity_at(AT_FDCWD, directory).value().inode == inode)
    return;
  if (tablespaces.empty() && !std::filesystem::is_symlink(directory / "pg_wal")) return;
  base::throw_usage(
      fmt::format(
          "{} is a copy of the instant restore in {}, and would share its tablespaces or its WAL",
          base::quote(directory.native()), base::quote(result.directory)),
      "finish the restore at its own path first");
}

void InstantPlan::check_marks(const std::filesystem::path& directory) const {
  for (const auto& link : list_links(*this)) {
    const auto place = directory / link;
    if (base::read_small_file(place / instant_path) == token + ' ' + link) continue;
    base::throw_failure(
        base::quote(place.native()) + " does not lead to the files that this restore has put there",
        "check that the right disk is mounted there");
  }
}

void InstantPlan::remove_marks(const std::filesystem::path& directory) const {
  std::filesystem::remove(directory / "pg_wal" / instant_path);
  for (const auto& tablespace : tablespaces)
    std::filesystem::remove(std::filesystem::path(tablespace.location) / instant_path);
}

}  // namespace barge::backup

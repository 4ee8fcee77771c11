#include "backup/instant/instant_plan.h"

#include <fcntl.h>
#include <unistd.h>

#include "backup/restore/restore_destination.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/file_stream.h"
#include "base/small_file.h"

namespace barge::backup {

void declare_fields(InstantPlan& plan, base::Fields& field) {
  field("result", plan.result);
  field("record", plan.record);
  field.converted("tablespace_map", plan.tablespaces, postgres::format_tablespace_map,
                  postgres::parse_tablespace_map);
  field("outside_configuration", plan.outside_configuration);
  field("pauses", plan.pauses);
  field("standby", plan.is_standby);
  field("token", plan.token);
}

std::filesystem::path InstantPlan::log_path(const std::filesystem::path& directory,
                                            const std::string& section) {
  return directory / instant_path / (section + ".log");
}

std::optional<InstantPlan> InstantPlan::read(const std::filesystem::path& directory) {
  if (!std::filesystem::is_directory(directory)) return std::nullopt;
  const auto content = base::read_small_file(directory / instant_plan_path);
  if (!content) return std::nullopt;
  return base::from_record<InstantPlan>(base::Record::from_field(*content));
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
  put(directory / instant_plan_path, base::to_record(*this).encode().bytes());
}

}  // namespace barge::backup

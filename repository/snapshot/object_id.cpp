#include "repository/snapshot/object_id.h"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <random>

#include "base/text.h"
#include "transport/store/ask_ahead.h"

namespace barge::repository {
namespace {

using transport::ObjectName;

ObjectName name_in(std::string_view directory, ObjectId id) {
  return ObjectName(
      fmt::format("{}/{:02x}/{:016x}{:016x}", directory, id.run >> 56U, id.run, id.serial));
}

ObjectSizes list(const Repository& repository, const std::string& directory) {
  ObjectSizes sizes;
  repository.store().list(directory + '/', [&](const ObjectName& name, std::uint64_t size) {
    const auto digits = name.text().substr(name.text().rfind('/') + 1);
    if (digits.size() != 32) return;
    const ObjectId id{base::parse_integer<std::uint64_t>(digits.substr(0, 16), 16).value_or(0),
                      base::parse_integer<std::uint64_t>(digits.substr(16), 16).value_or(0)};
    if (name_in(directory, id).text() == name.text()) sizes[id] = size;
  });
  return sizes;
}

}  // namespace

ObjectId ObjectId::random() {
  std::random_device device;
  std::uniform_int_distribution<std::uint64_t> any;
  return {any(device), any(device)};
}

ObjectId ObjectId::get(base::FieldReader& fields) {
  return {fields.get<std::uint64_t>(), fields.get<std::uint64_t>()};
}

void ObjectId::put(base::Buffer& bytes) const {
  base::put(bytes, run);
  base::put(bytes, serial);
}

ObjectName pack_name(ObjectId id) { return name_in("packs", id); }

ObjectName index_name(ObjectId id) { return name_in("indexes", id); }

ObjectName snapshot_name(std::string_view backup_id) {
  return ObjectName(fmt::format("snapshots/{}", backup_id));
}

bool is_object_of_backup(std::string_view name) {
  return name.starts_with("packs/") || name.starts_with("indexes/") ||
         name.starts_with("snapshots/");
}

base::Time time_in_backup_id(const std::string& backup_id) {
  base::Time time;
  (void)cctz::parse("%E4Y%m%d-%H%M%S", backup_id.substr(0, 15), cctz::utc_time_zone(), &time);
  return time;
}

std::map<std::string, std::uint64_t> list_snapshots(const Repository& repository) {
  std::map<std::string, std::uint64_t> sizes;
  repository.store().list("snapshots/", [&](const ObjectName& name, std::uint64_t size) {
    sizes[name.text().substr(name.text().find('/') + 1)] = size;
  });
  return sizes;
}

bool is_whole_size(const ObjectName& name, std::uint64_t data_bytes, std::uint64_t size) {
  return size == data_bytes || size == size_with_parity(name, data_bytes);
}

Inventory Inventory::of(const Repository& repository) {
  auto indexes =
      transport::ask_ahead(repository.store(), [&] { return list(repository, "indexes"); });
  return {list(repository, "packs"), indexes.get()};
}

}  // namespace barge::repository

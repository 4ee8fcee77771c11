#include "backup/space/space_use.h"

#include <algorithm>

#include "backup/space/relation_owners.h"
#include "repository/snapshot/snapshot_reader.h"

namespace barge::backup {
namespace {

using archive::RelativePath;
using FileVisitor = std::function<void(const RelativePath& path, std::uint64_t bytes)>;
using FileWalk = std::function<void(const FileVisitor&)>;

template <typename Share>
void sort_largest_first(std::vector<Share>& shares) {
  std::ranges::sort(shares, [](const Share& one, const Share& other) {
    return std::tie(other.bytes, one.name) < std::tie(one.bytes, other.name);
  });
}

// Returns nothing unless the file is directly in a directory of a database.
std::optional<postgres::RelationLocator> database_directory_of(const RelativePath& file) {
  const std::string directory(file.parent_text());
  if (directory == "global" || !postgres::is_relation_directory(directory)) return std::nullopt;
  return postgres::RelationLocator::of_file(directory + "/0");
}

// `catalogs` is null if they cannot be read.
SpaceUse measure_cluster(const FileWalk& walk, const SystemCatalogs* catalogs, int major_version) {
  SpaceUse use{.is_of_cluster = true, .has_names = catalogs != nullptr};
  std::map<std::uint32_t, DatabaseSpace> databases;
  std::map<std::pair<std::uint32_t, std::uint32_t>, SpaceShare> schemas;
  std::optional<RelationOwners> owners;
  walk([&](const RelativePath& path, std::uint64_t bytes) {
    use.bytes += bytes;
    if (path.text().starts_with("pg_wal/")) use.wal_bytes += bytes;
    const auto directory = database_directory_of(path);
    if (!directory) return;
    auto& database = databases[directory->database];
    database.bytes += bytes;
    const auto file = postgres::RelationFile::parse(path.name());
    if (catalogs == nullptr || !file || file->is_temporary) return;
    // The files of a directory follow each other, so the catalogs are seldom read twice.
    if (!owners || owners->database() != directory->database)
      owners.emplace(*catalogs, *directory, major_version);
    const auto* owner = owners->find({directory->tablespace, directory->database, file->number});
    if (owner == nullptr) return;
    auto& schema = schemas[{directory->database, owner->schema}];
    if (schema.name.empty()) schema.name = owners->name_of(owner->schema);
    schema.bytes += bytes;
    if (!owner->is_index) return;
    schema.index_bytes += bytes;
    database.index_bytes += bytes;
  });
  for (auto& [oids, schema] : schemas) databases[oids.first].schemas.push_back(std::move(schema));
  if (catalogs != nullptr) {
    for (auto& [oid, name] : read_database_names(*catalogs))
      if (databases.contains(oid)) databases[oid].name = std::move(name);
  }
  for (auto& [oid, database] : databases) {
    database.oid = oid;
    sort_largest_first(database.schemas);
    use.databases.push_back(std::move(database));
  }
  sort_largest_first(use.databases);
  return use;
}

// The result is empty, or ends with a slash.
std::string find_common_directory(const FileWalk& walk) {
  std::optional<std::string> common;
  walk([&](const RelativePath& path, std::uint64_t) {
    if (!common) common = path.text();
    common->erase(std::ranges::mismatch(*common, path.text()).in1, common->end());
  });
  return common ? common->substr(0, common->rfind('/') + 1) : "";
}

SpaceUse measure_directories(const FileWalk& walk) {
  SpaceUse use;
  const auto common = find_common_directory(walk);
  std::map<std::string, std::uint64_t> sizes;
  walk([&](const RelativePath& path, std::uint64_t bytes) {
    use.bytes += bytes;
    if (const auto slash = path.text().find('/', common.size()); slash != std::string::npos)
      sizes[path.text().substr(0, slash)] += bytes;
  });
  if (sizes.empty() && !common.empty()) sizes[common.substr(0, common.size() - 1)] = use.bytes;
  for (const auto& [name, bytes] : sizes) use.directories.push_back({name, bytes});
  sort_largest_first(use.directories);
  return use;
}

}  // namespace

std::uint64_t SpaceUse::other_bytes() const {
  auto rest = bytes - wal_bytes;
  for (const auto& database : databases) rest -= database.bytes;
  for (const auto& directory : directories) rest -= directory.bytes;
  return rest;
}

SpaceUse measure_space(const repository::Repository& repository, const repository::Backup& backup,
                       const engine::Context& context) {
  return repository::reading_backup(backup.id, [&] {
    const auto snapshot = repository::Snapshot::load(repository, backup.id);
    const FileWalk walk = [&](const FileVisitor& visit) {
      for (const auto& name : snapshot.section_names()) {
        repository::for_each_entry(repository, snapshot, name, [&](const archive::Entry& entry) {
          context.cancellation.check();
          if (entry.type == archive::EntryType::file)
            visit(entry.path, archive::ContentCursor(entry).remaining_bytes());
        });
      }
    };
    if (!ClusterRecord::is_in(backup.details)) return measure_directories(walk);
    const auto record = base::from_record<ClusterRecord>(backup.details);
    if (!repository.can_read_content()) return measure_cluster(walk, nullptr, record.major_version);
    const SystemCatalogs catalogs(repository, backup.id, record);
    return measure_cluster(walk, &catalogs, record.major_version);
  });
}

}  // namespace barge::backup

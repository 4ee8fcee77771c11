#pragma once

#include <map>

#include "backup/catalog/cluster_record.h"
#include "postgres/files/heap_page.h"
#include "postgres/files/relation_path.h"
#include "repository/snapshot/snapshot_view.h"

namespace barge::backup {

// Reads PostgreSQL's system catalogs from a backup's files, without a server. One thread at a time.
// Throws `damaged`.
class SystemCatalogs {
 public:
  // Where a database keeps its catalogs.
  struct Place {
    postgres::RelationLocator directory;
    std::string section;
    // The content of its pg_filenode.map.
    std::map<std::uint32_t, std::uint32_t> file_numbers;
  };
  using PageVisitor = std::function<void(std::uint32_t block, base::Bytes page)>;

  // The repository must outlive this object.
  SystemCatalogs(const repository::Repository& repository, const std::string& backup_id,
                 ClusterRecord record);

  // The database zero has the shared catalogs. `tablespace` is one more place to look in. Returns
  // nothing if the backup lacks the database.
  std::optional<Place> find(std::uint32_t database, std::uint32_t tablespace = 0) const;
  void read(const Place& place, std::uint32_t file_number, const PageVisitor& visit) const;
  bool has_aborted(std::uint32_t xid) const;

  // The superusers who could log in at some time during the backup.
  std::vector<std::string> list_superusers() const;

 private:
  std::string directory_of(const postgres::RelationLocator& locator) const;

  repository::SnapshotView view_;
  ClusterRecord record_;
};

}  // namespace barge::backup

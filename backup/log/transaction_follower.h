#pragma once

#include "backup/catalog/catalog.h"
#include "backup/log/database_names.h"

namespace barge::backup {

// What a transaction did, by name. The names of tables have their schemas.
struct CommitEffects {
  std::string database;
  std::set<std::string> dropped_databases;
  std::set<std::string> dropped_schemas;
  std::set<std::string> dropped_tables;
  std::set<std::string> truncated_tables;
  // By VACUUM FULL, ALTER TABLE or REFRESH MATERIALIZED VIEW, for example.
  std::set<std::string> rewritten_tables;
  // The remaining fields are only about the table that was asked for, with its partitions.
  std::map<std::string, postgres::RowCounts> rows;
  bool has_changed_table = false;

  bool has_drops() const {
    return !dropped_databases.empty() || !dropped_schemas.empty() || !dropped_tables.empty() ||
           !truncated_tables.empty();
  }
};

// Reads the WAL from the start of a backup on, and says what each transaction did. Throws
// `damaged`.
class TransactionFollower {
 public:
  // `table` may be empty. The repository must outlive this object.
  TransactionFollower(const repository::Repository& repository, const ClusterBackup& backup,
                      std::string table);

  // Records must come in order. Returns the effects if the record commits any.
  std::optional<CommitEffects> take(const postgres::WalRecord& record);

 private:
  struct Transaction {
    std::uint32_t database = 0;
    // Each change has the OID of the database whose catalog it is to.
    std::map<Lsn, std::pair<std::uint32_t, CatalogChange>> changes;
    // By the table's OID.
    std::map<std::uint32_t, postgres::RowCounts> rows;
    bool is_prepared = false;
  };

  DatabaseNames& names_in(std::uint32_t database, std::uint32_t tablespace = 0);
  void take_rows(const postgres::WalRecord& record, const postgres::HeapRecord& heap);
  Transaction gather(const postgres::TransactionEnd& ending);
  void undo(const Transaction& transaction);
  void describe_tables(const Transaction& transaction, CommitEffects& effects);
  CommitEffects describe(const Transaction& transaction);

  int major_version_;
  std::string table_;
  SystemCatalogs catalogs_;
  std::map<std::uint32_t, DatabaseNames> databases_;
  // Each subtransaction is by itself here.
  std::map<std::uint32_t, Transaction> open_;
};

}  // namespace barge::backup

#include "backup/log/transaction_follower.h"

#include <ranges>

namespace barge::backup {

TransactionFollower::TransactionFollower(const repository::Repository& repository,
                                         const ClusterBackup& backup, std::string table)
    : major_version_(backup.record.major_version),
      table_(std::move(table)),
      catalogs_(repository, backup.backup.id, backup.record) {}

DatabaseNames& TransactionFollower::names_in(std::uint32_t database, std::uint32_t tablespace) {
  const auto [entry, is_new] = databases_.try_emplace(database, major_version_);
  if (!is_new) return entry->second;
  if (const auto place = catalogs_.find(database, tablespace)) {
    entry->second.load(catalogs_, *place);
    return entry->second;
  }
  constexpr std::uint32_t usual_template = 1;
  names_in(usual_template);
  for (const auto& [oid, other] : databases_)
    if (oid != database) entry->second.expect_files_of(other);
  return entry->second;
}

void TransactionFollower::take_rows(const postgres::WalRecord& record,
                                    const postgres::HeapRecord& heap) {
  const auto& [tablespace, database, file_number] = heap.relation();
  auto& names = names_in(database, tablespace);
  auto change = names.take(heap);
  const auto* const table = table_.empty() ? nullptr : names.table_in_file(file_number);
  const bool is_wanted = table != nullptr && names.is_named(*table, table_);
  if (!change && !is_wanted) return;
  auto& transaction = open_[record.xid()];
  transaction.database = std::max(transaction.database, database);
  if (change) transaction.changes[record.lsn] = {database, std::move(*change)};
  if (is_wanted) transaction.rows[table->oid] += heap.counts;
}

TransactionFollower::Transaction TransactionFollower::gather(
    const postgres::TransactionEnd& ending) {
  Transaction whole;
  const auto add = [&](std::uint32_t xid) {
    auto part = open_.extract(xid);
    if (!part) return;
    whole.database = std::max(whole.database, part.mapped().database);
    whole.changes.merge(part.mapped().changes);
    for (const auto& [table, counts] : part.mapped().rows) whole.rows[table] += counts;
  };
  add(ending.xid);
  std::ranges::for_each(ending.subtransactions, add);
  return whole;
}

void TransactionFollower::undo(const Transaction& transaction) {
  for (const auto& [database, change] :
       transaction.changes | std::views::values | std::views::reverse)
    names_in(database).undo(change);
}

// TRUNCATE gives a table a new file. So do a rewrite and a move to another tablespace.
void TransactionFollower::describe_tables(const Transaction& transaction, CommitEffects& effects) {
  const auto& names = names_in(transaction.database);
  const auto parse = [&](const std::optional<std::string>& row) {
    return row ? postgres::ClassRow::parse(base::as_bytes(*row), major_version_) : std::nullopt;
  };
  std::set<std::uint32_t> being_rewritten;
  for (const auto& [database, change] : transaction.changes | std::views::values) {
    if (change.catalog != postgres::class_catalog) continue;
    const auto before = parse(change.old_row);
    const auto after = parse(change.new_row);
    const auto& row = after ? *after : before.value();
    if (const auto rewritten = find_rewritten(row)) {
      after ? (void)being_rewritten.insert(*rewritten) : (void)being_rewritten.erase(*rewritten);
      continue;
    }
    if (after && (!before || before->file_number == after->file_number ||
                  before->tablespace != after->tablespace))
      continue;
    auto& listed = !after                              ? effects.dropped_tables
                   : being_rewritten.contains(row.oid) ? effects.rewritten_tables
                                                       : effects.truncated_tables;
    listed.insert(names.name_of(row));
    effects.has_changed_table |= !table_.empty() && names.is_named(row, table_);
  }
  for (const auto& [oid, counts] : transaction.rows) {
    if (counts == postgres::RowCounts()) continue;
    effects.rows[names.name_of(*names.table(oid))] += counts;
    effects.has_changed_table = true;
  }
}

CommitEffects TransactionFollower::describe(const Transaction& transaction) {
  CommitEffects effects;
  if (transaction.database != 0) effects.database = names_in(0).name_of(transaction.database);
  describe_tables(transaction, effects);
  for (const auto& [database, change] : transaction.changes | std::views::values) {
    names_in(database).confirm(change);
    const auto dropped =
        change.new_row ? std::nullopt : postgres::NamedRow::parse(base::as_bytes(*change.old_row));
    if (dropped && change.catalog == postgres::schema_catalog)
      effects.dropped_schemas.insert(dropped->name);
    if (dropped && change.catalog == postgres::database_catalog)
      effects.dropped_databases.insert(dropped->name);
  }
  return effects;
}

std::optional<CommitEffects> TransactionFollower::take(const postgres::WalRecord& record) {
  if (const auto heap = postgres::HeapRecord::of(record)) {
    take_rows(record, *heap);
  } else if (const auto ending = record.transaction_end()) {
    const auto transaction = gather(*ending);
    if (!ending->committed) undo(transaction);
    if (ending->committed && !(transaction.changes.empty() && transaction.rows.empty()))
      return describe(transaction);
  } else if (const auto copy = record.database_copy()) {
    databases_.insert_or_assign(copy->database, DatabaseNames(names_in(copy->source)));
  } else if (const auto map = record.relation_map_update()) {
    names_in(map->database).use_relation_map(postgres::parse_relation_map(map->content));
  } else if (const auto prepared = record.prepared_transaction()) {
    auto whole = gather(*prepared);
    whole.is_prepared = true;
    open_[prepared->xid] = std::move(whole);
  } else if (record.is_shutdown_checkpoint() || record.promotion()) {
    // A crash or a failover ends transactions without a record.
    postgres::TransactionEnd all;
    for (const auto& [xid, transaction] : open_)
      if (!transaction.is_prepared) all.subtransactions.push_back(xid);
    undo(gather(all));
  } else if (const auto parts = postgres::RecordParts::of(record); !parts.blocks.empty()) {
    const auto& relation = parts.blocks.front().address.relation;
    names_in(relation.database, relation.tablespace).take_images(parts, record.logs_new_pages());
  }
  return std::nullopt;
}

}  // namespace barge::backup

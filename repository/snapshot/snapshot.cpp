#include "repository/snapshot/snapshot.h"

#include <algorithm>

#include "base/damage.h"
#include "repository/journal_state.h"
#include "repository/snapshot/run.h"
#include "transport/store/ask_ahead.h"

namespace barge::repository {
namespace {

Record to_record(const Section& section) {
  base::Buffer pieces;
  for (const auto& piece : section.pieces) {
    piece.object.put(pieces);
    put_frame_place(pieces, piece.frame);
    base::put_string(pieces, piece.lowest.text());
    base::put_string(pieces, piece.highest.text());
  }
  return Record()
      .add("name", section.name)
      .add_number("entries", section.entries)
      .add_number("files", section.files)
      .add_number("bytes", section.bytes)
      .add("pieces", base::as_text(pieces.bytes()));
}

void for_each_row(const std::string& rows, const std::function<void(base::FieldReader&)>& take) {
  for (base::FieldReader fields(base::as_bytes(rows)); !fields.empty();) take(fields);
}

Section section_from(const Record& record) {
  Section section{record.text("name"), record.number("entries"), record.number("files"),
                  record.number("bytes")};
  for_each_row(record.text("pieces"), [&](base::FieldReader& fields) {
    section.pieces.push_back({ObjectId::get(fields), get_frame_place(fields),
                              archive::RelativePath::parse(fields.get_string()),
                              archive::RelativePath::parse(fields.get_string())});
  });
  return section;
}

Snapshot load_in_place(const Repository& repository, const transport::ObjectName& name) {
  const auto bytes = repository.get(name, largest_snapshot_bytes);
  if (!bytes) throw_damaged_object(name, "it is missing");
  return Snapshot::decode(bytes->bytes());
}

// Returns each readable revision with the name of its replacement, ordered by its number.
auto load_revisions(const Repository& repository, const transport::ObjectName& name) {
  std::multimap<std::uint64_t, std::pair<Snapshot, transport::ObjectName>> revisions;
  for (const auto& stored : repository.objects().list_revisions(name)) {
    base::damage_in([&] {
      const auto bytes = repository.get_replacement(name, stored, largest_snapshot_bytes);
      if (!bytes) return;
      auto snapshot = Snapshot::decode(bytes->bytes());
      const auto number = snapshot.revision;
      revisions.emplace(number, std::pair(std::move(snapshot), stored));
    });
  }
  return revisions;
}

}  // namespace

Snapshot Snapshot::load(const Repository& repository, std::string_view backup_id) {
  return load_with_source(repository, backup_id).first;
}

// Anybody who can add objects can add a revision. So a revision counts only while the damage that
// it names is really there.
std::pair<Snapshot, std::optional<transport::ObjectName>> Snapshot::load_with_source(
    const Repository& repository, std::string_view backup_id) {
  const auto name = snapshot_name(backup_id);
  auto revisions =
      transport::ask_ahead(repository.store(), [&] { return load_revisions(repository, name); });
  std::pair<Snapshot, std::optional<transport::ObjectName>> latest{load_in_place(repository, name),
                                                                   std::nullopt};
  for (auto& [number, revision] : revisions.get()) {
    const auto& damaged = revision.first.revises_for;
    if (number > latest.first.revision &&
        std::ranges::count(latest.first.objects(backup_id), damaged) > 0 &&
        !repository.objects().is_readable(transport::ObjectName(damaged)))
      latest = std::move(revision);
  }
  return latest;
}

std::vector<Snapshot> Snapshot::load_every_revision(const Repository& repository,
                                                    std::string_view backup_id) {
  const auto name = snapshot_name(backup_id);
  std::vector snapshots{load_in_place(repository, name)};
  for (auto& [number, revision] : load_revisions(repository, name))
    snapshots.push_back(std::move(revision.first));
  return snapshots;
}

ObjectWriter begin_snapshot(const Repository& repository, std::string_view backup_id,
                            const transport::ObjectName& stored) {
  ObjectWriter object(repository.store().put(stored), repository.sealer(snapshot_name(backup_id)));
  auto spare = Record().add("identity", repository.identity().text);
  if (repository.key_number() > 0)
    spare.add("rotation", base::to_record(repository.keys()->rotation()).to_field());
  object.append(Frame::of(spare.encode().bytes()), Secrecy::none);
  return object;
}

Snapshot Snapshot::decode(base::Bytes bytes) try {
  const auto record = Record::decode(bytes);
  Snapshot snapshot{.lineage = record.text("lineage"),
                    .refresh_bytes = record.number("refresh_bytes"),
                    .key_number = record.number("key_number"),
                    .backup = Record::from_field(record.text("backup")),
                    .journal = Record::from_field(record.text("journal")),
                    .revision = record.number("revision"),
                    .revises_for = record.text("revises_for")};
  for (const auto& field : record.each("section"))
    snapshot.sections.push_back(section_from(Record::from_field(field)));
  for_each_row(record.text("packs"), [&](base::FieldReader& fields) {
    const auto id = ObjectId::get(fields);
    snapshot.packs[id] = {get_frame_place(fields), fields.get<std::uint64_t>(),
                          fields.get<std::uint64_t>()};
  });
  for_each_row(record.text("indexes"), [&](base::FieldReader& fields) {
    const auto id = ObjectId::get(fields);
    snapshot.indexes[id] = fields.get<std::uint64_t>();
  });
  return snapshot;
} catch (const base::Error& error) {
  base::throw_damaged(std::string("a snapshot makes no sense: ") + error.what());
}

base::Buffer Snapshot::encode() const {
  base::Buffer pack_rows;
  for (const auto& [id, use] : packs) {
    id.put(pack_rows);
    put_frame_place(pack_rows, use.table);
    base::put(pack_rows, use.content_bytes);
    base::put(pack_rows, use.live_bytes);
  }
  base::Buffer index_rows;
  for (const auto& [id, size] : indexes) {
    id.put(index_rows);
    base::put(index_rows, size);
  }
  Record record;
  for (const auto& section : sections) record.add("section", to_record(section).to_field());
  return record.add("packs", base::as_text(pack_rows.bytes()))
      .add("indexes", base::as_text(index_rows.bytes()))
      .add("lineage", lineage)
      .add_number("refresh_bytes", refresh_bytes)
      .add_number("key_number", key_number)
      .add("backup", backup.to_field())
      .add("journal", journal.to_field())
      .add_number("revision", revision)
      .add("revises_for", revises_for)
      .encode();
}

const Section* Snapshot::find(std::string_view section) const {
  const auto found = std::ranges::find(sections, section, &Section::name);
  return found != sections.end() ? &*found : nullptr;
}

std::vector<std::string> Snapshot::section_names() const {
  std::vector<std::string> names(sections.size());
  std::ranges::transform(sections, names.begin(), &Section::name);
  return names;
}

std::optional<std::string> Snapshot::find_missing(const Inventory& inventory) const {
  for (const auto& [id, size] : indexes)
    if (!inventory.indexes.contains(id)) return index_name(id).text();
  for (const auto& [id, use] : packs)
    if (!inventory.packs.contains(id)) return pack_name(id).text();
  return std::nullopt;
}

bool Snapshot::is_whole_in(const Inventory& inventory) const {
  if (find_missing(inventory)) return false;
  for (const auto& [id, size] : indexes)
    if (!is_whole_size(index_name(id), size, inventory.indexes.at(id))) return false;
  return std::ranges::all_of(packs, [&](const auto& each) {
    return is_whole_size(pack_name(each.first), each.second.stored_bytes(),
                         inventory.packs.at(each.first));
  });
}

std::vector<std::string> Snapshot::objects(std::string_view backup_id) const {
  std::vector names{snapshot_name(backup_id).text()};
  for (const auto& [id, size] : indexes) names.push_back(index_name(id).text());
  for (const auto& [id, use] : packs) names.push_back(pack_name(id).text());
  return names;
}

}  // namespace barge::repository

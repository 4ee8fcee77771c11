#include "repository/repair/vital_copies.h"

#include <ranges>

#include "base/damage.h"
#include "repository/journal.h"
#include "repository/keys/key_objects.h"
#include "repository/repair/object_repair.h"

namespace barge::repository {
namespace {

using transport::ObjectName;

void rewrite_rotation(transport::Store& store, const ObjectName& name, const Rotation& rotation,
                      bool has_parity) {
  (void)write_rotation(begin_rewrite(store, name), name, rotation, has_parity);
}

// Visits each lost copy, with the function that stores it again.
void for_each_lost_copy(
    const Repository& repository,
    const std::function<void(const ObjectName&, const std::function<void()>&)>& visit) {
  const auto& objects = repository.objects();
  auto& store = repository.store();
  for (const auto* const text :
       std::span(identity_names).first(repository.has_format_2() ? 2 : 1)) {
    const ObjectName name(text);
    if (!repository.identity().is_stored_as(objects, name))
      visit(name, [&] { repository.identity().write_to(*begin_rewrite(store, name)); });
  }
  if (repository.key_number() > 0) {
    const auto& keys = *repository.keys();
    for (const auto& name : rotation_names(keys.slot())) {
      if (!objects.is_readable(name))
        visit(name,
              [&] { rewrite_rotation(store, name, keys.rotation(), repository.has_parity()); });
    }
  }
  for (const auto& name : repository.subject_names()) {
    if (read_if_intact(repository, name)) continue;
    // A first writer may not have stored both copies yet.
    if (!store.get(name, {0, 0}) && Journal(repository).backups().empty()) continue;
    const auto subject = repository.subject();
    if (!subject) continue;
    visit(name, [&] {
      rewrite_object(repository, name, base::to_record(*subject).encode().bytes(),
                     Secrecy::metadata);
    });
  }
}

// The identity of format 1 has no other copy, but its checksum shows how to undo one changed byte.
std::optional<std::string> correct_one_byte(std::string text) {
  if (text.size() > base::kibibyte) return std::nullopt;
  for (auto& letter : text) {
    const char found = letter;
    for (letter = '\n'; letter <= 'z'; ++letter)
      if (has_identity_checksum(text)) return text;
    letter = found;
  }
  return std::nullopt;
}

// Visits the first frame of each snapshot, newest first, until `visit` returns true.
void search_snapshots(const ObjectReader& objects,
                      const std::function<bool(const Record&)>& visit) {
  std::vector<ObjectName> names;
  objects.store().list(
      "snapshots/", [&](const ObjectName& name, std::uint64_t /*size*/) { names.push_back(name); });
  for (const auto& name : names | std::views::reverse) {
    std::optional<base::Buffer> spare;
    base::damage_in([&] { spare = objects.read_unencrypted(name); });
    if (spare && !spare->empty() && visit(Record::decode(spare->bytes()))) return;
  }
}

std::optional<Identity> find_identity(const ObjectReader& objects, const std::string& location) {
  std::optional<std::string> text;
  search_snapshots(objects, [&](const Record& spare) {
    if (has_identity_checksum(spare.text("identity"))) text = spare.text("identity");
    return text.has_value();
  });
  for (const auto* const name : identity_names)
    if (!text)
      text = correct_one_byte(read_identity_text(objects.store(), ObjectName(name)).value_or(""));
  return text ? std::optional(Identity::parse(*text, location)) : std::nullopt;
}

}  // namespace

std::vector<std::string> find_lost_copies(const Repository& repository) {
  std::vector<std::string> names;
  for_each_lost_copy(repository, [&](const ObjectName& name, const auto& /*store*/) {
    names.push_back(name.text());
  });
  return names;
}

std::vector<std::string> restore_copies(const Repository& repository) {
  std::vector<std::string> names;
  for_each_lost_copy(repository, [&](const ObjectName& name, const auto& store) {
    store();
    repository.objects().forget_healed(name);
    names.push_back(name.text());
  });
  return names;
}

std::optional<base::Time> find_replacement_in_snapshots(const ObjectReader& objects,
                                                        const KeyRing& ring) {
  std::optional<base::Time> time;
  search_snapshots(objects, [&](const Record& spare) {
    if (const auto field = spare.text("rotation"); !field.empty())
      time = ring.find_replacement(base::from_record<Rotation>(Record::from_field(field)));
    return time.has_value();
  });
  return time;
}

std::vector<std::string> rebuild_identity(const std::shared_ptr<transport::Store>& store,
                                          const std::string& location,
                                          const std::optional<Key>& key) {
  const ObjectReader objects(store);
  std::vector<std::string> names;
  std::optional<Identity> identity;
  const auto problem = base::damage_in([&] { identity = Identity::read(objects, location); });
  if (!identity) {
    identity = find_identity(objects, location);
    if (!identity && problem) {
      throw base::Error(base::ErrorKind::damaged,
                        "nothing in " + base::quote(location) + " has a copy of its identity",
                        "put back 'barge-repository' from a copy of this repository's files");
    }
    if (!identity) return names;
    names.emplace_back(identity_names[0]);
    identity->write_to(*begin_rewrite(*store, ObjectName(names.back())));
  }
  if (!key || !identity->is_encrypted()) return names;
  search_snapshots(objects, [&](const Record& spare) {
    const auto rotation = base::from_record<Rotation>(Record::from_field(spare.text("rotation")));
    const auto ring = KeyRing::open(*key, identity->id, rotation);
    if (!ring) return false;
    const auto name = rotation_names(ring->slot())[0];
    if (objects.is_readable(name)) return true;
    rewrite_rotation(*store, name, rotation, identity->has_parity.value_or(!store->is_redundant()));
    names.push_back(name.text());
    return true;
  });
  return names;
}

}  // namespace barge::repository

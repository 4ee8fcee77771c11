#include "repository/keys/key_objects.h"

#include <fmt/format.h>

#include <ranges>

#include "base/damage.h"
#include "base/text.h"

namespace barge::repository {
namespace {

// Anybody who can add objects can fill a slot, so a slot need not hold a valid rotation.
std::set<std::uint64_t> list_slots(transport::Store& store) {
  std::set<std::uint64_t> slots;
  store.list(keys_prefix, [&](const transport::ObjectName& name, std::uint64_t /*size*/) {
    const auto rest = name.text().substr(std::string_view(keys_prefix).size());
    if (const auto slot = base::parse_integer<std::uint64_t>(rest.substr(0, rest.find('.'))))
      slots.insert(*slot);
  });
  return slots;
}

std::optional<Rotation> read_rotation(const ObjectReader& objects,
                                      const transport::ObjectName& name) {
  std::optional<base::Buffer> content;
  if (base::damage_in([&] { content = objects.read_unencrypted(name); }) || !content)
    return std::nullopt;
  try {
    return base::from_record<Rotation>(base::Record::decode(content->bytes()));
  } catch (const base::Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::array<transport::ObjectName, 2> rotation_names(std::uint64_t slot) {
  const auto name = [&](int copy) {
    return transport::ObjectName(fmt::format("{}{:06}.{}", keys_prefix, slot, copy));
  };
  return {name(1), name(2)};
}

std::uint64_t find_free_slot(transport::Store& store, std::uint64_t after) {
  const auto taken = list_slots(store);
  auto slot = after + 1;
  while (taken.contains(slot)) ++slot;
  return slot;
}

bool write_rotation(std::unique_ptr<transport::Upload> upload, const transport::ObjectName& name,
                    const Rotation& rotation, bool has_parity) {
  ObjectWriter object(std::move(upload), std::make_shared<FrameSealer>(name, nullptr, has_parity));
  object.append(Frame::of(base::to_record(rotation).encode().bytes()), Secrecy::none,
                FramePlace::last);
  return object.commit();
}

OpenedKeys open_keys(const ObjectReader& objects, const Identity& identity, const Key& key,
                     const std::string& location) {
  if (key.fingerprint(identity.id) == identity.fingerprint) {
    const auto ring = std::make_shared<const KeyRing>(key, identity.id);
    return {ring, find_replacement(objects, *ring)};
  }
  std::vector<Rotation> later;
  bool has_lost_rotation = false;
  const auto slots = list_slots(objects.store());
  for (const auto slot : slots | std::views::reverse) {
    const auto names = rotation_names(slot);
    const auto count_before = later.size();
    for (const auto& name : names) {
      auto rotation = read_rotation(objects, name);
      if (!rotation) continue;
      OpenedKeys opened{KeyRing::open(key, identity.id, *rotation)};
      if (!opened.ring || opened.ring->slot() != slot ||
          opened.ring->first_key().fingerprint(identity.id) != identity.fingerprint) {
        later.push_back(std::move(*rotation));
        continue;
      }
      if (&name != names.data()) objects.note_healed(names[0]);
      for (const auto& each : later)
        if (!opened.replaced) opened.replaced = opened.ring->find_replacement(each);
      return opened;
    }
    has_lost_rotation = has_lost_rotation || later.size() == count_before;
  }
  if (has_lost_rotation) {
    throw base::Error(base::ErrorKind::damaged,
                      "that key does not open " + base::quote(location) +
                          ", and the record of a change of its key is damaged",
                      "run 'barge repair' with the newest key");
  }
  base::throw_usage(
      "that is the wrong key for " + base::quote(location),
      "give the key file that 'barge init' or 'barge key rotate' wrote for it, or a "
      "write-only key made from that file. If it is the right key, run 'barge repair' with it");
}

std::optional<base::Time> find_replacement(const ObjectReader& objects, const KeyRing& ring) {
  for (const auto slot : list_slots(objects.store())) {
    if (slot <= ring.slot()) continue;
    for (const auto& name : rotation_names(slot)) {
      const auto rotation = read_rotation(objects, name);
      if (const auto time = rotation ? ring.find_replacement(*rotation) : std::nullopt) return time;
    }
  }
  return std::nullopt;
}

}  // namespace barge::repository

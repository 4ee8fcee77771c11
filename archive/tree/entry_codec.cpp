#include "archive/tree/entry_codec.h"

#include <limits>

namespace barge::archive {
namespace {

constexpr std::uint8_t has_mtime = 1;
constexpr std::uint8_t has_extents = 2;

std::vector<base::Extent> get_extents(base::FieldReader& fields, std::uint64_t file_size) {
  std::vector<base::Extent> extents;
  for (auto count = fields.get<std::uint32_t>(); count > 0; --count) {
    add_decoded_extent(extents, {fields.get<std::uint64_t>(), fields.get<std::uint64_t>()},
                       file_size);
  }
  return extents;
}

}  // namespace

void put_entry(base::Buffer& bytes, const Entry& entry) {
  const auto& metadata = entry.metadata;
  base::put(bytes, static_cast<std::uint8_t>(entry.type));
  base::put(bytes, static_cast<std::uint8_t>((metadata.mtime ? has_mtime : 0) |
                                             (entry.extents ? has_extents : 0)));
  for (const auto* text : {&entry.path.text(), &entry.link_target, &metadata.user, &metadata.group,
                           &metadata.access_acl, &metadata.default_acl}) {
    base::put_string(bytes, *text);
  }
  for (const auto number :
       {metadata.mode, metadata.uid, metadata.gid, entry.device_major, entry.device_minor})
    base::put(bytes, number);
  base::put(bytes, entry.size);
  if (metadata.mtime) {
    base::put(bytes, static_cast<std::uint64_t>(metadata.mtime->seconds));
    base::put(bytes, metadata.mtime->nanoseconds);
  }
  base::put(bytes, static_cast<std::uint32_t>(metadata.attributes.size()));
  for (const auto& attribute : metadata.attributes) {
    base::put_string(bytes, attribute.name);
    base::put_string(bytes, attribute.value);
  }
  if (!entry.extents) return;
  base::put(bytes, static_cast<std::uint32_t>(entry.extents->size()));
  for (const auto extent : *entry.extents) {
    base::put(bytes, extent.offset);
    base::put(bytes, extent.length);
  }
}

Entry get_entry(base::FieldReader& fields) {
  Entry entry;
  auto& metadata = entry.metadata;
  entry.type = static_cast<EntryType>(fields.get<std::uint8_t>());
  const auto flags = fields.get<std::uint8_t>();
  entry.path = RelativePath::parse(fields.get_string());
  for (auto* text : {&entry.link_target, &metadata.user, &metadata.group, &metadata.access_acl,
                     &metadata.default_acl}) {
    *text = fields.get_string();
  }
  for (auto* number :
       {&metadata.mode, &metadata.uid, &metadata.gid, &entry.device_major, &entry.device_minor}) {
    *number = fields.get<std::uint32_t>();
  }
  entry.size = fields.get<std::uint64_t>();
  if ((flags & has_mtime) != 0) {
    metadata.mtime = {static_cast<std::int64_t>(fields.get<std::uint64_t>()),
                      fields.get<std::uint32_t>()};
  }
  const auto attributes = fields.get<std::uint32_t>();
  const std::uint64_t largest_size =
      entry.type == EntryType::file ? std::numeric_limits<std::int64_t>::max() : 0;
  // Linux lists at most 64 KiB of attribute names.
  if (entry.type > EntryType::block_device || metadata.mode > 07777 || entry.size > largest_size ||
      attributes > 65'536) {
    base::throw_damaged(base::quote(entry.path.text()) + " has an impossible type, mode or size");
  }
  while (metadata.attributes.size() < attributes) {
    metadata.attributes.push_back(
        {std::string(fields.get_string()), std::string(fields.get_string())});
  }
  if ((flags & has_extents) != 0) entry.extents = get_extents(fields, entry.size);
  check_decoded(entry);
  return entry;
}

}  // namespace barge::archive

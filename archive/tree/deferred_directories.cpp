#include "archive/tree/deferred_directories.h"

#include "base/binary.h"

namespace barge::archive {
namespace {

void put_metadata(base::Buffer& record, const Metadata& metadata) {
  for (const auto number : {metadata.mode, metadata.uid, metadata.gid}) base::put(record, number);
  for (const auto* text :
       {&metadata.user, &metadata.group, &metadata.access_acl, &metadata.default_acl}) {
    base::put_string(record, *text);
  }
  base::put<std::uint8_t>(record, metadata.mtime ? 1 : 0);
  if (metadata.mtime) {
    base::put(record, static_cast<std::uint64_t>(metadata.mtime->seconds));
    base::put(record, metadata.mtime->nanoseconds);
  }
  for (const auto& attribute : metadata.attributes) {
    base::put_string(record, attribute.name);
    base::put_string(record, attribute.value);
  }
}

Metadata get_metadata(base::FieldReader& record) {
  Metadata metadata;
  for (auto* number : {&metadata.mode, &metadata.uid, &metadata.gid}) {
    *number = record.get<std::uint32_t>();
  }
  for (auto* text :
       {&metadata.user, &metadata.group, &metadata.access_acl, &metadata.default_acl}) {
    *text = record.get_string();
  }
  if (record.get<std::uint8_t>() != 0) {
    metadata.mtime = {static_cast<std::int64_t>(record.get<std::uint64_t>()),
                      record.get<std::uint32_t>()};
  }
  while (!record.empty()) {
    metadata.attributes.push_back(
        {std::string(record.get_string()), std::string(record.get_string())});
  }
  return metadata;
}

}  // namespace

// A record sorts by "/PATH", a byte above '/', a NUL and its number. The top has an empty "/PATH".
void DeferredDirectories::add(const Entry& directory) {
  base::Buffer record;
  if (!directory.path.is_top()) record.append("/" + directory.path.text());
  record.append(std::string_view("0\0", 2));
  base::put<std::uint64_t, std::endian::big>(record, count_++);
  put_metadata(record, directory.metadata);
  sorted_.add(base::as_text(record.bytes()));
}

std::optional<Entry> DeferredDirectories::next() {
  const auto record = sorted_.next();
  if (!record) return std::nullopt;
  const auto nul = record->find('\0');
  base::FieldReader fields(base::as_bytes(record->substr(nul + 1 + sizeof count_)));
  Entry directory;
  directory.path = RelativePath::parse(record->substr(0, nul - 1));
  directory.type = EntryType::directory;
  directory.metadata = get_metadata(fields);
  return directory;
}

}  // namespace barge::archive

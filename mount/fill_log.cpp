#include "mount/fill_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <optional>

#include "base/binary.h"
#include "base/checksum.h"
#include "base/error.h"

namespace barge::mount {
namespace {

constexpr std::string_view batch_magic = "bargefil";
constexpr std::size_t batch_header_bytes = 24;

// Returns the body of the batch at `offset`, if that batch is intact.
std::optional<base::Bytes> batch_at(base::Bytes log, std::size_t offset) {
  if (log.size() - offset < batch_header_bytes) return std::nullopt;
  base::FieldReader fields(log.subspan(offset));
  if (base::as_text(fields.take(batch_magic.size())) != batch_magic) return std::nullopt;
  const auto length = fields.get<std::uint64_t>();
  const auto checksum = fields.get<std::uint64_t>();
  if (length > fields.rest().size()) return std::nullopt;
  const auto body = fields.take(length);
  return base::xxh3(body, offset) == checksum ? std::optional(body) : std::nullopt;
}

FillLog::Item take_item(base::FieldReader& fields) {
  FillLog::Item item{std::string(fields.get_string())};
  for (auto count = fields.get<std::uint32_t>(); count > 0; --count)
    item.settled += Range{fields.get<std::uint64_t>(), fields.get<std::uint64_t>()};
  return item;
}

}  // namespace

FillLog::FillLog(std::string path, const std::function<void(const Item&)>& visit)
    : path_(std::move(path)), file_(base::open_file(path_, O_RDWR | O_NOFOLLOW)) {
  base::Buffer content;
  const auto size = static_cast<std::size_t>(base::status_of(file_.get(), path_).st_size);
  content.truncate(base::read_at(file_.get(), content.extend(size), 0, path_));
  while (const auto body = batch_at(content.bytes(), size_)) {
    for (base::FieldReader fields(*body); !fields.empty();) visit(take_item(fields));
    size_ += batch_header_bytes + body->size();
  }
  // A batch is written only after the previous batch is durable.
  const auto text = base::as_text(content.bytes());
  for (auto next = size_; (next = text.find(batch_magic, next + 1)) != text.npos;) {
    if (!batch_at(content.bytes(), next)) continue;
    throw base::Error(base::ErrorKind::damaged,
                      base::quote(path_) + " is damaged, so the restore cannot go on",
                      "keep this directory's pg_wal, which has the commits since the restore "
                      "began, and restore into another directory");
  }
  if (::ftruncate(file_.get(), static_cast<off_t>(size_)) != 0)
    base::throw_file_error("truncate", path_);
  base::sync_data(file_.get(), path_);
}

void FillLog::append(const std::vector<Item>& items) {
  if (items.empty()) return;
  base::Buffer body;
  for (const auto& [path, settled] : items) {
    base::put_string(body, path);
    base::put(body, static_cast<std::uint32_t>(settled.iterative_size()));
    for (const auto& range : settled) {
      base::put(body, range.lower());
      base::put(body, range.upper());
    }
  }
  const std::lock_guard lock(mutex_);
  base::Buffer batch(batch_header_bytes + body.size());
  batch.append(batch_magic);
  base::put(batch, std::uint64_t{body.size()});
  base::put(batch, base::xxh3(body.bytes(), size_));
  batch.append(body.bytes());
  base::write_at(file_.get(), batch.bytes(), size_, path_);
  base::sync_data(file_.get(), path_);
  size_ += batch.size();
}

}  // namespace barge::mount

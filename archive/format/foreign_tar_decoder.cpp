#include "archive/format/foreign_tar_decoder.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "archive/format/ustar.h"
#include "archive/tree/inode.h"

namespace barge::archive {
namespace {

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

EntryType type_of(archive_entry* header) {
  if (archive_entry_hardlink(header) != nullptr) return EntryType::hard_link;
  switch (archive_entry_filetype(header)) {
    case AE_IFDIR:
      return EntryType::directory;
    case AE_IFLNK:
      return EntryType::symlink;
    case AE_IFIFO:
      return EntryType::fifo;
    case AE_IFCHR:
      return EntryType::character_device;
    case AE_IFBLK:
      return EntryType::block_device;
    default:
      return EntryType::file;
  }
}

std::string acl_of(archive_entry* header, int type) {
  if (archive_entry_acl_count(header, type) == 0) return {};
  const std::unique_ptr<char, void (*)(void*)> text(
      archive_entry_acl_to_text(header, nullptr, type | ARCHIVE_ENTRY_ACL_STYLE_SEPARATOR_COMMA),
      std::free);
  return text_or_empty(text.get());
}

Metadata metadata_of(archive_entry* header) {
  Metadata metadata;
  metadata.mode = archive_entry_perm(header) & 07777U;
  metadata.uid = static_cast<std::uint32_t>(archive_entry_uid(header));
  metadata.gid = static_cast<std::uint32_t>(archive_entry_gid(header));
  metadata.user = text_or_empty(archive_entry_uname(header));
  metadata.group = text_or_empty(archive_entry_gname(header));
  Timestamp mtime{archive_entry_mtime(header),
                  static_cast<std::uint32_t>(archive_entry_mtime_nsec(header))};
  // libarchive adds the fraction of a negative time, where GNU tar and barge subtract it.
  if (mtime.seconds < 0 && mtime.seconds > INT64_MIN && mtime.nanoseconds != 0) {
    mtime = {mtime.seconds - 1, 1'000'000'000 - mtime.nanoseconds};
  }
  metadata.mtime = mtime;
  metadata.access_acl = acl_of(header, ARCHIVE_ENTRY_ACL_TYPE_ACCESS);
  metadata.default_acl = acl_of(header, ARCHIVE_ENTRY_ACL_TYPE_DEFAULT);

  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  archive_entry_xattr_reset(header);
  while (archive_entry_xattr_next(header, &name, &value, &size) == ARCHIVE_OK) {
    ExtendedAttribute attribute{ustar::unescape_attribute_name(name),
                                size > 0 ? std::string(static_cast<const char*>(value), size) : ""};
    // GNU tar stores an ACL a second time, as its attribute, and bsdtar each attribute twice.
    const bool is_repeat =
        (attribute.name == access_acl_attribute && !metadata.access_acl.empty()) ||
        (attribute.name == default_acl_attribute && !metadata.default_acl.empty()) ||
        (!metadata.attributes.empty() && metadata.attributes.back() == attribute);
    if (!is_repeat) metadata.attributes.push_back(std::move(attribute));
  }
  return metadata;
}

Entry entry_of(archive_entry* header) {
  Entry entry;
  entry.path = RelativePath::parse(text_or_empty(archive_entry_pathname(header)));
  entry.type = type_of(header);
  entry.metadata = metadata_of(header);
  if (entry.type == EntryType::file) {
    entry.size = static_cast<std::uint64_t>(std::max<la_int64_t>(archive_entry_size(header), 0));
  } else if (entry.type == EntryType::hard_link) {
    entry.link_target = archive_entry_hardlink(header);
  } else if (entry.type == EntryType::symlink) {
    entry.link_target = text_or_empty(archive_entry_symlink(header));
  } else if (entry.is_device()) {
    entry.device_major = static_cast<std::uint32_t>(archive_entry_rdevmajor(header));
    entry.device_minor = static_cast<std::uint32_t>(archive_entry_rdevminor(header));
  }
  check_decoded(entry);
  return entry;
}

// In the C locale libarchive warns of each name that is not ASCII, and then keeps its bytes.
bool is_about_character_set(::archive* reader) {
  return text_or_empty(archive_error_string(reader)).find("can't be converted") !=
         std::string::npos;
}

}  // namespace

// The tar stream on its way to libarchive, watched for what that would pass over in silence.
class ForeignTarDecoder::Stream : public base::Input {
 public:
  explicit Stream(base::BufferedInput& input) : unpacked_(unpack(input)) {}

  std::uint64_t position() const { return position_; }
  // Only zeros have come since.
  std::uint64_t end_of_data() const { return end_of_data_; }

  std::string description() const override { return unpacked_->description(); }
  std::size_t read_some(base::MutableBytes bytes) override {
    const auto text = base::as_text(bytes.first(unpacked_->read_some(bytes)));
    constexpr std::string_view continued_file = "M";
    if (position_ == 0 && text.size() >= ustar::block_bytes &&
        text.substr(ustar::type.offset, 1) == continued_file &&
        text[ustar::checksum.offset] == '0') {
      base::throw_damaged("it is a later volume of a set, which only tar -M can read");
    }
    if (const auto last = text.find_last_not_of('\0'); last != std::string_view::npos)
      end_of_data_ = position_ + last + 1;
    position_ += text.size();
    return text.size();
  }

 private:
  std::unique_ptr<base::Input> unpacked_;
  std::uint64_t position_ = 0;
  std::uint64_t end_of_data_ = 0;
};

ForeignTarDecoder::~ForeignTarDecoder() = default;

ForeignTarDecoder::ForeignTarDecoder(base::BufferedInput& input)
    : input_(input), locator_(input.description()) {
  try {
    stream_ = std::make_unique<Stream>(input_);
    tar_.emplace(*stream_, [](::archive* reader) {
      archive_read_support_format_tar(reader);
      // Otherwise files named ._* are taken for another file's metadata on some systems.
      archive_read_set_format_option(reader, "tar", "mac-ext", nullptr);
    });
  } catch (const base::Error& error) {
    locator_.rethrow(error, 0);
  }
}

std::unique_ptr<BatchSource::Job> ForeignTarDecoder::next() {
  if (failure_) rethrow(*failure_);
  if (ended_) return nullptr;
  Batch batch;
  try {
    fill(batch);
  } catch (const base::Error& error) {
    if (error.kind() != base::ErrorKind::damaged) throw;
    failure_ = error;
  }
  return std::make_unique<LoadedBatch>(std::move(batch));
}

void ForeignTarDecoder::rethrow(const base::Error& error) const {
  locator_.rethrow(error, input_.position());
}

void ForeignTarDecoder::fill(Batch& batch) {
  batch.storage.reserve(batch_bytes);
  std::size_t overhead = 0;
  while (batch.storage.size() + overhead < batch_bytes) {
    if (!entry_ && !read_header()) return;
    const auto room = batch_bytes - batch.storage.size();
    // A small file stays in one piece.
    if (!has_piece_ && entry_->size > room && !batch.pieces.empty()) return;
    if (block_.empty()) read_block();

    const auto data = batch.storage.append(block_.first(std::min(block_.size(), room)));
    auto* piece = batch.pieces.empty() ? nullptr : &batch.pieces.back();
    if (piece == nullptr || piece->entry != entry_ ||
        (!data.empty() && piece->offset + piece->data.size() != block_offset_)) {
      piece = &batch.pieces.emplace_back(Piece{entry_, block_offset_, data, !has_piece_, false});
      overhead += has_piece_ ? sizeof(Piece) : overhead_bytes(*entry_);
      has_piece_ = true;
    } else {
      piece->data = {piece->data.data(), piece->data.size() + data.size()};
    }
    block_ = block_.subspan(data.size());
    block_offset_ += data.size();
    if (data.empty() || block_offset_ == entry_->size) {
      piece->last = true;
      locator_.reach(entry_->path, true);
      entry_.reset();
    }
  }
}

bool ForeignTarDecoder::read_header() {
  auto* reader = tar_.value().get();
  archive_entry* header = nullptr;
  const int result = archive_read_next_header(reader, &header);
  if (result == ARCHIVE_EOF) {
    read_to_end();
    return false;
  }
  if (result != ARCHIVE_OK && !(result == ARCHIVE_WARN && is_about_character_set(reader))) {
    tar_.value().fail();
  }
  entry_ = std::make_shared<const Entry>(entry_of(header));
  locator_.reach(entry_->path, false);
  has_piece_ = false;
  block_ = {};
  block_offset_ = 0;
  return true;
}

// Leaves the block empty at the end of the entry.
void ForeignTarDecoder::read_block() {
  while (block_.empty() && entry_->size > 0) {
    const void* data = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    const int result = archive_read_data_block(tar_.value().get(), &data, &size, &offset);
    if (result == ARCHIVE_EOF) return;
    if (result != ARCHIVE_OK) tar_.value().fail();
    if (size == 0) continue;
    const auto start = static_cast<std::uint64_t>(offset);
    if (start < block_offset_ || start > entry_->size || size > entry_->size - start) {
      base::throw_damaged("a file's ranges overlap or lie outside it");
    }
    block_ = {static_cast<const std::byte*>(data), size};
    block_offset_ = start;
  }
}

void ForeignTarDecoder::read_to_end() {
  auto* reader = tar_.value().get();
  const auto end = static_cast<std::uint64_t>(archive_read_header_position(reader));
  base::Buffer buffer;
  const auto space = buffer.extend(64 * base::kibibyte);
  while (stream_->end_of_data() <= end && stream_->read_some(space) > 0) {
  }
  // libarchive takes any block of zeros for the end, and so too a stream that stops between
  // members.
  const auto length = stream_->position();
  if (stream_->end_of_data() > end) base::throw_damaged("more data follows a block of zeros");
  if (length < end + ustar::block_bytes) base::throw_damaged("it is cut short");
  constexpr std::uint64_t usual_record_bytes = 20 * ustar::block_bytes;
  if (end == 0 && length != ustar::end_bytes && length != usual_record_bytes) {
    base::throw_damaged("it holds nothing but zeros");
  }
  ended_ = true;
}

}  // namespace barge::archive

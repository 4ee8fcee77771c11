#include "repository/object.h"

#include <fmt/core.h>

#include <utility>
#include "base/binary.h"
#include "base/checksum.h"

namespace barge::repository {
namespace {

constexpr std::size_t checksum_bytes = 8;
constexpr std::uint8_t no_cipher = 0;
constexpr std::uint8_t known_cipher = 1;
// The fourth byte of a last frame's header.
constexpr std::uint8_t ends_the_object = 1;
constexpr std::uint8_t ends_before_parity = 2;

constexpr const char* damage_hint =
    "'barge verify' finds the affected backups, and 'barge repair' saves what can be saved";

// `fields` is the header without its checksum.
std::uint64_t checksum(const transport::ObjectName& name, std::uint64_t offset, base::Bytes fields,
                       base::Bytes payload) {
  return base::xxh3(payload, base::xxh3(fields, base::xxh3(base::as_bytes(name.text()), offset)));
}

// Returns the associated data, which the cipher authenticates along with the payload.
base::Buffer binding(const transport::ObjectName& name, std::uint64_t offset, base::Bytes fields) {
  base::Buffer bytes;
  base::put_string(bytes, name.text());
  base::put(bytes, offset);
  bytes.append(fields);
  return bytes;
}

}  // namespace

void throw_reworded(const base::Error& error, const std::string& message, const std::string& hint) {
  if (const auto* found = dynamic_cast<const DamageFound*>(&error))
    throw DamageFound(found->mark, message, hint);
  throw base::Error(error.kind(), message, hint);
}

void throw_damaged_object(const transport::ObjectName& name, std::string_view reason) {
  throw DamageFound(name.text(),
                    fmt::format("the object {} is damaged: {}", base::quote(name.text()), reason),
                    damage_hint);
}

std::uint64_t FrameSealer::sealed_bytes(const Frame& frame, Secrecy secrecy) const {
  return frame_header_bytes + frame.payload.size() +
         (encrypts(secrecy) ? Cipher::overhead_bytes(secrecy) : 0);
}

SealedFrame FrameSealer::seal(Frame frame, std::uint64_t offset, Secrecy secrecy,
                              FramePlace place) const {
  base::Buffer header(frame_header_bytes);
  base::put(header, static_cast<std::uint8_t>(frame.codec));
  base::put(header, encrypts(secrecy) ? known_cipher : no_cipher);
  base::put(header, static_cast<std::uint8_t>(secrecy));
  const auto ending = has_parity_ ? ends_before_parity : ends_the_object;
  base::put(header, place == FramePlace::last ? ending : std::uint8_t{0});
  base::put(header, frame.content_bytes);
  base::put(header, static_cast<std::uint32_t>(sealed_bytes(frame, secrecy) - frame_header_bytes));
  if (encrypts(secrecy)) {
    const auto& cipher = keys_->current();
    if (secrecy == Secrecy::content)
      std::call_once(has_object_key_, [&] { object_key_ = cipher.new_object_key(); });
    frame.payload = cipher.encrypt(frame.payload.bytes(), secrecy, object_key_,
                                   binding(name_, offset, header.bytes()).bytes());
  }
  base::put(header, checksum(name_, offset, header.bytes(), frame.payload.bytes()));
  return {std::move(header), std::move(frame.payload)};
}

std::uint64_t ObjectWriter::parity_bytes() const {
  return sealer_->has_parity() ? size_with_parity(sealer_->name(), size_) - size_ : 0;
}

base::Extent ObjectWriter::append(Frame frame, Secrecy secrecy, FramePlace place) {
  return append(sealer_->seal(std::move(frame), size_, secrecy, place));
}

base::Extent ObjectWriter::append(const SealedFrame& frame) {
  for (const auto bytes : {frame.header.bytes(), frame.payload.bytes()}) {
    upload_->write(bytes);
    if (sealer_->has_parity()) parity_.add(bytes);
  }
  return {std::exchange(size_, size_ + frame.size()), frame.size()};
}

void ObjectWriter::append_all(base::Bytes content, Secrecy secrecy,
                              Frame (*compress)(base::Bytes)) {
  do {
    const auto slice = content.first(std::min(content.size(), base::mebibyte));
    content = content.subspan(slice.size());
    append(compress(slice), secrecy, content.empty() ? FramePlace::last : FramePlace::inner);
  } while (!content.empty());
}

bool ObjectWriter::commit(const std::function<void()>& wait) {
  if (sealer_->has_parity()) upload_->write(std::move(parity_).finish(sealer_->name()).bytes());
  return wait ? upload_->commit_after(wait) : upload_->commit();
}

std::uint64_t CheckedFrame::claimed_size(base::Bytes stored) {
  constexpr std::size_t payload_size_at = 8;
  if (stored.size() < frame_header_bytes) return frame_header_bytes;
  return frame_header_bytes +
         base::FieldReader(stored.subspan(payload_size_at)).get<std::uint32_t>();
}

CheckedFrame::CheckedFrame(const transport::ObjectName& name, std::uint64_t offset,
                           base::Bytes stored)
    : name_(name), offset_(offset) {
  if (claimed_size(stored) > stored.size()) throw_damaged_object(name, "it is cut short");
  bytes_ = stored.first(claimed_size(stored));
  base::FieldReader fields(bytes_);
  codec_ = static_cast<Codec>(fields.get<std::uint8_t>());
  cipher_ = fields.get<std::uint8_t>();
  secrecy_ = static_cast<Secrecy>(fields.get<std::uint8_t>());
  ending_ = fields.get<std::uint8_t>();
  content_bytes_ = fields.get<std::uint32_t>();
  fields.get<std::uint32_t>();
  const auto expected = fields.get<std::uint64_t>();
  const auto header = bytes_.first(frame_header_bytes - checksum_bytes);
  if (checksum(name, offset, header, fields.rest()) != expected ||
      content_bytes_ > largest_frame_content_bytes) {
    throw_damaged_object(name, fmt::format("the frame at offset {} fails its checksum", offset));
  }
}

bool CheckedFrame::is_followed_by_parity() const { return ending_ == ends_before_parity; }

base::Buffer CheckedFrame::content(const KeyRing* keys) const {
  auto payload = bytes_.subspan(frame_header_bytes);
  std::optional<base::Buffer> plain;
  if (keys != nullptr) {
    const auto header = bytes_.first(frame_header_bytes - checksum_bytes);
    plain = keys->decrypt(payload, secrecy_, binding(name_, offset_, header).bytes());
    if (!plain) {
      throw UnknownKey(name_.text(),
                       fmt::format("the object {} is damaged: the frame at offset {} was not "
                                   "written there with this key",
                                   base::quote(name_.text()), offset_),
                       damage_hint);
    }
    payload = plain->bytes();
  }
  if (codec_ > Codec::pages || cipher_ != (keys != nullptr ? known_cipher : no_cipher)) {
    base::throw_failure(fmt::format("the object {} is in an encoding that this barge does not know",
                                    base::quote(name_.text())),
                        "upgrade barge");
  }
  if (plain && codec_ == Codec::none && plain->size() == content_bytes_) return std::move(*plain);
  return decode_payload(codec_, payload, content_bytes_);
}

}  // namespace barge::repository

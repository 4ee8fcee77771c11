#pragma once

// An object is a sequence of frames. The checksum of each frame also covers the object's name and
// the frame's offset.

#include <memory>

#include <mutex>
#include "base/error.h"
#include "repository/frame.h"
#include "repository/keys/key_ring.h"
#include "repository/parity.h"
#include "transport/store/store.h"

namespace barge::repository {

enum class FramePlace : bool { inner, last };

// A frame as it is stored, for one offset of one object.
struct SealedFrame {
  base::Buffer header;
  base::Buffer payload;

  std::uint64_t size() const { return header.size() + payload.size(); }
};

// Encrypts the frames of one object, and gives them their checksums. Thread-safe.
class FrameSealer {
 public:
  // Without keys, the frames are not encrypted.
  explicit FrameSealer(transport::ObjectName name, std::shared_ptr<const KeyRing> keys = nullptr,
                       bool has_parity = false)
      : name_(std::move(name)), keys_(std::move(keys)), has_parity_(has_parity) {}

  const transport::ObjectName& name() const { return name_; }
  bool has_parity() const { return has_parity_; }

  std::uint64_t sealed_bytes(const Frame& frame, Secrecy secrecy) const;
  // An object must have exactly one last frame, so that readers detect a truncation between frames.
  SealedFrame seal(Frame frame, std::uint64_t offset, Secrecy secrecy, FramePlace place) const;

 private:
  bool encrypts(Secrecy secrecy) const { return keys_ && secrecy != Secrecy::none; }

  transport::ObjectName name_;
  std::shared_ptr<const KeyRing> keys_;
  bool has_parity_;
  // The key is created for the first frame of content.
  mutable std::once_flag has_object_key_;
  mutable Cipher::ObjectKey object_key_;
};

// One thread at a time. Destroying an uncommitted writer leaves no trace.
class ObjectWriter {
 public:
  // The upload may have another name than the sealer, if the object is to stand in for a damaged
  // object.
  ObjectWriter(std::unique_ptr<transport::Upload> upload, std::shared_ptr<const FrameSealer> sealer)
      : upload_(std::move(upload)), sealer_(std::move(sealer)) {}

  const FrameSealer& sealer() const { return *sealer_; }
  // The size of the frames so far.
  std::uint64_t size() const { return size_; }
  // What the commit will add to that size.
  std::uint64_t parity_bytes() const;

  // These two return the frame's extent in the object.
  base::Extent append(Frame frame, Secrecy secrecy, FramePlace place = FramePlace::inner);
  // The frame must have been sealed for the offset `size()`.
  base::Extent append(const SealedFrame& frame);
  // Appends `content` in as many frames as it needs, of which the last ends the object.
  void append_all(base::Bytes content, Secrecy secrecy, Frame (*compress)(base::Bytes) = Frame::of);

  // This has the contract of Upload::commit, or of Upload::commit_after if `wait` is set.
  [[nodiscard]] bool commit(const std::function<void()>& wait = {});

 private:
  std::unique_ptr<transport::Upload> upload_;
  std::shared_ptr<const FrameSealer> sealer_;
  ParityEncoder parity_;
  std::uint64_t size_ = 0;
};

// A stored frame that has passed its checksum. The name and the bytes must outlive it.
class CheckedFrame {
 public:
  // `stored` starts with the frame at `offset` in the object. Throws `damaged`, naming the object,
  // unless the frame is intact and was written for this object and offset.
  CheckedFrame(const transport::ObjectName& name, std::uint64_t offset, base::Bytes stored);
  // The size that the frame at the start of `stored` claims, or the size of a header if `stored` is
  // shorter than a header.
  static std::uint64_t claimed_size(base::Bytes stored);

  std::uint64_t offset() const { return offset_; }
  // The header and the payload.
  base::Bytes bytes() const { return bytes_; }
  Secrecy secrecy() const { return secrecy_; }
  std::uint32_t content_bytes() const { return content_bytes_; }
  bool is_last() const { return ending_ != 0; }
  bool is_followed_by_parity() const;

  // Throws `damaged`. If keys are given, an unencrypted frame counts as damaged.
  base::Buffer content(const KeyRing* keys) const;

 private:
  const transport::ObjectName& name_;
  std::uint64_t offset_;
  base::Bytes bytes_;
  Codec codec_{};
  std::uint8_t cipher_ = 0;
  Secrecy secrecy_{};
  std::uint8_t ending_ = 0;
  std::uint32_t content_bytes_ = 0;
};

// Damage that the journal can record, under the name `mark`.
struct DamageFound : base::Error {
  DamageFound(std::string name, const std::string& message, std::string hint)
      : Error(base::ErrorKind::damaged, message, std::move(hint)), mark(std::move(name)) {}

  std::string mark;
  // The id of the backup that was being read. A caller that knows the id fills it in.
  std::string backup;
};

// A frame passes its checksum, but none of the reader's keys has written it.
struct UnknownKey : DamageFound {
  using DamageFound::DamageFound;
};

// Runs `read`, and adds `backup_id` to any DamageFound that it throws.
auto reading_backup(const std::string& backup_id, const auto& read) try {
  return read();
} catch (DamageFound& damage) {
  damage.backup = backup_id;
  throw;
}

// Throws `error` with a new message and hint. A DamageFound keeps its type, so that the damage is
// still recorded.
[[noreturn]] void throw_reworded(const base::Error& error, const std::string& message,
                                 const std::string& hint);

// Throws "the object 'NAME' is damaged: REASON", with the object's name as the mark.
[[noreturn]] void throw_damaged_object(const transport::ObjectName& name, std::string_view reason);

}  // namespace barge::repository

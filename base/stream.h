#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace barge::base {

// Bytes that several threads may read at once.
class SharedInput {
 public:
  virtual ~SharedInput() = default;
  // Fills `bytes`, and returns fewer only at the end.
  virtual std::size_t read_at(std::uint64_t offset, MutableBytes bytes) const = 0;
  // A hint that `range` will be read soon.
  virtual void prefetch(Extent range) const = 0;
};

// Bytes to be read in order. One thread at a time.
class Input {
 public:
  virtual ~Input() = default;
  // Returns the input's name for messages: "standard input", or a path in quotes.
  virtual std::string description() const = 0;
  // Waits for at least one byte. Returns zero only at the end.
  virtual std::size_t read_some(MutableBytes bytes) = 0;
  // The size is known if and only if `seek` works.
  virtual std::optional<std::uint64_t> size() const { return std::nullopt; }
  virtual void seek(std::uint64_t offset);
  // The same bytes, or null. If they can be shared, `seek` works and is cheap.
  virtual const SharedInput* shared() const { return nullptr; }
};

// Bytes being written in order. One thread at a time.
class Output {
 public:
  virtual ~Output() = default;
  // Takes all of `bytes` or throws. Nothing is durable yet.
  virtual void write(Bytes bytes) = 0;
  // On return, all data that was written to a disk is durable.
  virtual void commit() = 0;
};

// Copies the rest of `input` to `output`. The caller commits `output`.
void copy_stream(Input& input, Output& output);

// Reads an Input in pieces of any size, and knows its position.
class BufferedInput {
 public:
  explicit BufferedInput(Input& input, std::size_t buffer_bytes = 64 * kibibyte);

  std::string description() const { return input_.description(); }
  std::optional<std::uint64_t> size() const { return input_.size(); }
  std::uint64_t position() const { return position_; }
  void seek(std::uint64_t offset);
  const SharedInput* shared() const { return input_.shared(); }
  // Like `seek`, for a caller that will read only about `wanted_bytes` there.
  void jump(std::uint64_t offset, std::size_t wanted_bytes);

  // Returns at least the next `count` bytes without consuming them, or fewer if the input ends
  // first. `count` must not exceed the buffer's size. The view is valid until the next call that
  // reads.
  Bytes peek(std::size_t count);
  // Consumes bytes that `peek` has returned.
  void skip(std::size_t count);
  bool at_end() { return peek(1).empty(); }
  // Appends `count` bytes to `buffer` and returns them. Throws `damaged` if the input ends first.
  Bytes read_into(Buffer& buffer, std::size_t count);

 private:
  Input& input_;
  Buffer buffer_;
  MutableBytes space_;
  Bytes unread_;
  std::uint64_t position_ = 0;
};

}  // namespace barge::base

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace barge::base {

// Bytes to be read in order. One thread at a time.
class Input {
 public:
  virtual ~Input() = default;
  // As a message names it: "standard input", or a path in quotes.
  virtual std::string description() const = 0;
  // Waits for at least one byte. Returns zero only at the end.
  virtual std::size_t read_some(MutableBytes bytes) = 0;
  // Known exactly when `seek` works.
  virtual std::optional<std::uint64_t> size() const { return std::nullopt; }
  virtual void seek(std::uint64_t offset);
};

// Bytes being written in order. One thread at a time.
class Output {
 public:
  virtual ~Output() = default;
  // Takes all of `bytes` or throws. Nothing is durable yet.
  virtual void write(Bytes bytes) = 0;
  // On return, whatever went to a disk is durable there.
  virtual void commit() = 0;
};

// Writes all that `input` has left to `output`, and does not commit that.
void copy_stream(Input& input, Output& output);

// Reads an Input in pieces of any size, and knows its position.
class BufferedInput {
 public:
  explicit BufferedInput(Input& input, std::size_t buffer_bytes = 64 * kibibyte);

  std::string description() const { return input_.description(); }
  std::optional<std::uint64_t> size() const { return input_.size(); }
  std::uint64_t position() const { return position_; }
  void seek(std::uint64_t offset);

  // The next bytes, without taking them: at least `count` unless the input ends first. `count` is
  // at most the buffer's size. The view lasts until the next call that reads.
  Bytes peek(std::size_t count);
  // Takes bytes that `peek` has shown.
  void skip(std::size_t count);
  bool at_end() { return peek(1).empty(); }
  // Appends `count` bytes to `buffer` and returns them. An input that ends first is damaged.
  Bytes read_into(Buffer& buffer, std::size_t count);

 private:
  Input& input_;
  Buffer buffer_;
  MutableBytes space_;
  Bytes unread_;
  std::uint64_t position_ = 0;
};

}  // namespace barge::base

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"

namespace barge::transport {

// Throws the error for something that the other end should never have sent.
[[noreturn]] void throw_malformed(const std::string& what);

// Named fields, whose values are bytes. A reader ignores those that it does not know, and takes a
// missing one for empty or zero, so releases can add fields.
class Message {
 public:
  Message() = default;
  static Message decode(base::Bytes bytes);
  base::Buffer encode() const;

  Message& add(std::string_view key, std::string_view value);
  Message& add_number(std::string_view key, std::uint64_t value);
  Message& add_each(std::string_view key, const std::vector<std::string>& values);

  std::string text(std::string_view key) const;
  std::uint64_t number(std::string_view key) const;
  bool is_set(std::string_view key) const { return number(key) != 0; }
  std::vector<std::string> each(std::string_view key) const;

  static Message of(const base::Error& error);
  // The error that the other end, `peer`, has had.
  base::Error as_error(const std::string& peer) const;

 private:
  std::vector<std::pair<std::string, std::string>> fields_;
};

}  // namespace barge::transport

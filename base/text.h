#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace barge::base {

bool is_utf8(std::string_view text);

// Makes any bytes one line of valid UTF-8 that cannot steer a terminal. It uses tar's escapes:
// \\, \n, \t and the like, and \ooo for the rest.
std::string escape(std::string_view text);

// One word of a shell command that stands for exactly `text`.
std::string shell_quote(std::string_view text);

// The parts between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

// The whole of `text` as a number, or nothing if it is not one or does not fit.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int radix = 10) {
  Integer value{};
  const auto* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value, radix);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

}  // namespace barge::base

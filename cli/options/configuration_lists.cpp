#include "cli/options/configuration_lists.h"

#include <fmt/core.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace barge::cli {
namespace {

// Splits `text` at `separators`, and drops empty parts. A separator after a backslash does not
// split.
std::vector<std::string> split_words(std::string_view text, std::string_view separators) {
  std::vector<std::string> words(1);
  bool is_escaped = false;
  for (const char letter : text) {
    if (is_escaped || separators.find(letter) == separators.npos) {
      words.back() += letter;
    } else {
      words.emplace_back();
    }
    is_escaped = !is_escaped && letter == '\\';
  }
  std::erase(words, "");
  return words;
}

auto count_with(const std::vector<std::string>& words, char letter) {
  return std::ranges::count_if(words,
                               [&](const auto& word) { return word.find(letter) != word.npos; });
}

bool has_several_patterns(const Setting& setting) {
  // The colon is included because fast-archiver separates its patterns with colons.
  constexpr std::string_view separators = " \t\n,;:|";
  const auto words = split_words(setting.value, separators);
  if (setting.is_quoted) return count_with(words, '*') > 1;
  return words != std::vector{setting.value};
}

bool has_several_pairs(const Setting& setting) {
  return !setting.is_quoted && count_with(split_words(setting.value, " \t\n,;"), '=') > 1;
}

// In "a ; b", the second value would be read as a comment.
bool has_value_in_comment(const Setting& setting) {
  const auto words = split_words(boost::to_lower_copy(setting.comment), " \t;");
  if (setting.is_quoted || !setting.comment.starts_with(';') || words.empty()) return false;
  constexpr std::array<std::string_view, 6> statements{"select", "with", "table",
                                                       "values", "do",   "call"};
  if (setting.key == "sql") return std::ranges::count(statements, words.front()) > 0;
  return words.front().find_first_of("*/=@") != std::string::npos;
}

}  // namespace

std::vector<std::string> values_of(const Setting& setting) {
  const auto& key = setting.key;
  const auto refuse = [&](const char* values, std::string_view otherwise) {
    base::throw_usage(
        fmt::format("{}: {}: {} looks like several {}", setting.place, key,
                    base::quote(setting.value), values),
        fmt::format("give each a line '{} = ...' of its own in barge.conf. If it is only one, {}",
                    key, otherwise));
  };
  if (has_value_in_comment(setting)) {
    base::throw_usage(
        // The rest may be a secret, such as a webhook's URL.
        fmt::format("{}: {}: what follows the semicolon would be taken for a comment",
                    setting.place, key),
        fmt::format("give each value a line '{} = ...' of its own, or begin the comment with #",
                    key));
  }
  if (key == "exclude" && has_several_patterns(setting))
    refuse("patterns", "put a backslash before each space and each of , ; : |");
  if ((key == "set" || key == "tablespace-map") && has_several_pairs(setting))
    refuse("values", "put it in quotes in barge.conf");
  if (key == "via") {
    if (auto hosts = split_words(setting.value, " \t\n,;"); !hosts.empty()) return hosts;
  }
  return {setting.value};
}

}  // namespace barge::cli

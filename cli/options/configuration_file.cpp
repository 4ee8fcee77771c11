#include "cli/options/configuration_file.h"

#include <fmt/core.h>
#include <unistd.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <array>

#include "base/environment.h"
#include "base/error.h"
#include "base/file.h"
#include "base/ini_file.h"

namespace barge::cli {
namespace {

bool is_comment_or_nothing(std::string_view rest) {
  const auto start = rest.find_first_not_of(" \t");
  return start == rest.npos || rest[start] == '#' || rest[start] == ';';
}

struct Value {
  std::string text;
  bool is_quoted = false;
  std::string_view rest;
};

// No character is special inside quotes, so a value needs no escapes.
Value parse_value(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> quotes{
      {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}}};
  for (const auto& [opening, closing] : quotes) {
    const auto end = text.starts_with(opening) ? text.find(closing, opening.size()) : text.npos;
    if (end == text.npos) continue;
    if (const auto rest = text.substr(end + closing.size()); is_comment_or_nothing(rest))
      return {std::string(text.substr(opening.size(), end - opening.size())), true, rest};
  }
  std::size_t end = 0;
  while (!is_comment_or_nothing(text.substr(end)))
    end = std::min(text.find_first_of(" \t", end + 1), text.size());
  return {std::string(text.substr(0, end)), false, text.substr(end)};
}

}  // namespace

void refuse(const Setting& setting, const std::string& problem, const std::string& hint) {
  base::throw_usage(fmt::format("{}: {}", setting.place, problem), hint);
}

std::string normalize_key(std::string_view key) {
  auto normal = boost::to_lower_copy(
      std::string(key.substr(std::min(key.find_first_not_of('-'), key.size()))));
  std::ranges::replace(normal, '_', '-');
  return normal;
}

std::string find_configuration_file() {
  auto directory = base::environment_variable("XDG_CONFIG_HOME");
  if (directory.empty()) directory = base::home_directory() + "/.config";
  for (const auto& path : {directory + "/barge/barge.conf", std::string("/etc/barge/barge.conf")})
    if (base::may_access(path, F_OK)) return path;
  return "";
}

std::vector<Setting> read_configuration_file(const std::string& path) {
  // Lines that were pasted from a web page may contain non-breaking spaces.
  const auto text = boost::replace_all_copy(base::read_settings_text(path), "\u00A0", " ");
  std::vector<Setting> settings;
  for (const auto& line : base::parse_ini(text, path)) {
    auto [value, is_quoted, rest] = parse_value(line.value);
    if (value.starts_with("~/")) value.replace(0, 1, base::home_directory());
    const auto profile = boost::to_lower_copy(parse_value(boost::trim_copy(line.section)).text);
    settings.push_back({line.key.empty() ? "" : normalize_key(line.key), value,
                        fmt::format("{}, line {}", base::quote(path), line.number), profile,
                        is_quoted, boost::trim_copy(std::string(rest))});
  }
  return settings;
}

}  // namespace barge::cli

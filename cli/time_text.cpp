#include "cli/time_text.h"

#include <cctz/time_zone.h>
#include <fmt/core.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim_all.hpp>

#include <map>
#include <optional>
#include <regex>

#include "base/error.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

using std::chrono::minutes;

constexpr std::size_t longest_time_bytes = 200;

[[noreturn]] void refuse(std::string_view text, std::string_view problem, std::string hint) {
  throw base::Error(base::ErrorKind::usage, fmt::format("{} {}", base::quote(text), problem),
                    std::move(hint));
}

int number_in(const std::ssub_match& digits) { return digits.matched ? std::stoi(digits) : 0; }

// Those that mean one offset wherever they are in common use. CST and IST do not.
std::optional<minutes> offset_of_abbreviation(const std::string& name) {
  static const std::map<std::string, int> offsets{
      {"Z", 0},      {"UTC", 0},     {"GMT", 0},     {"WET", 0},    {"WEST", 60},  {"BST", 60},
      {"CET", 60},   {"CEST", 120},  {"EET", 120},   {"EEST", 180}, {"MSK", 180},  {"WAT", 60},
      {"CAT", 120},  {"SAST", 120},  {"EAT", 180},   {"PKT", 300},  {"WIB", 420},  {"HKT", 480},
      {"AWST", 480}, {"JST", 540},   {"KST", 540},   {"ACST", 570}, {"ACDT", 630}, {"AEST", 600},
      {"AEDT", 660}, {"NZST", 720},  {"NZDT", 780},  {"NST", -210}, {"NDT", -150}, {"ADT", -180},
      {"EST", -300}, {"EDT", -240},  {"CDT", -300},  {"MST", -420}, {"MDT", -360}, {"PST", -480},
      {"PDT", -420}, {"AKST", -540}, {"AKDT", -480}, {"HST", -600}};
  const auto found = offsets.find(name);
  return found == offsets.end() ? std::nullopt : std::optional(minutes(found->second));
}

// "america/new_york" as the zone database spells it.
std::string capitalised(std::string name) {
  boost::to_lower(name);
  for (std::size_t i = 0; i < name.size(); ++i)
    if (i == 0 || name[i - 1] == '/' || name[i - 1] == '_')
      name[i] = static_cast<char>(std::toupper(name[i]));
  return name;
}

cctz::time_zone find_zone(std::string_view text, const std::string& name,
                          cctz::civil_second civil) {
  static const std::regex offset(R"(([+-])(\d\d?)(?::?([0-5]\d))?)");
  const auto local = cctz::local_time_zone();
  if (name.empty()) return local;
  if (std::smatch parts; std::regex_match(name, parts, offset) && number_in(parts[2]) < 16) {
    const minutes size(number_in(parts[2]) * 60 + number_in(parts[3]));
    return cctz::fixed_time_zone(parts[1] == "-" ? -size : size);
  }
  const auto abbreviation = boost::to_upper_copy(name);
  // An hour that repeats has both of the local abbreviations.
  for (const auto instant : {local.lookup(civil).pre, local.lookup(civil).post}) {
    if (const auto here = local.lookup(instant); here.abbr == abbreviation)
      return cctz::fixed_time_zone(cctz::seconds(here.offset));
  }
  if (const auto fixed = offset_of_abbreviation(abbreviation)) return cctz::fixed_time_zone(*fixed);
  if (cctz::time_zone zone;
      name.find('/') != std::string::npos &&
      (cctz::load_time_zone(name, &zone) || cctz::load_time_zone(capitalised(name), &zone))) {
    return zone;
  }
  refuse(text, "has a time zone that is unknown or means several things",
         "give an offset such as +02:00, or a zone such as Europe/Berlin");
}

cctz::civil_day day_of(const std::smatch& parts, base::Time now) {
  if (parts[1].matched)
    return cctz::civil_day(number_in(parts[1]), number_in(parts[2]), number_in(parts[3]));
  const cctz::civil_day today(cctz::convert(now, cctz::local_time_zone()));
  return boost::to_lower_copy(parts[4].str()) == "yesterday" ? today - 1 : today;
}

}  // namespace

base::Time parse_time(std::string_view text, base::Time now) {
  // The process number is what follows the time in PostgreSQL's log.
  static const std::regex absolute(
      R"((?:(?=\d{8}|\d{4}[-/]\d\d?[-/]\d)(\d{4})[-/]?(\d\d?)[-/]?(\d\d?)|(today|yesterday)(?![a-z]))?)"
      R"((?:(?:^|[ t_])(\d\d?):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)? ?([+-]?[\w/:+-]+)?(?: \[\d+\])?)",
      std::regex::icase);
  const auto words =
      boost::trim_fill_copy(std::string(text.substr(0, longest_time_bytes + 1)), " ");
  const auto lower = boost::to_lower_copy(words);
  if (lower == "now") return now;
  if (lower.ends_with(" ago")) return now - parse_duration(lower.substr(0, lower.size() - 4));

  std::smatch parts;
  if (text.size() > longest_time_bytes || !std::regex_match(words, parts, absolute) ||
      !(parts[1].matched || parts[4].matched || (parts[5].matched && words.find(':') < 3)) ||
      std::isdigit(parts[9].str()[0]) != 0) {
    refuse(text, "is not a time", "write it like '2026-03-01 14:05:09+01:00' or '15 minutes ago'");
  }
  const auto day = day_of(parts, now);
  const cctz::civil_second civil(day.year(), day.month(), day.day(), number_in(parts[5]),
                                 number_in(parts[6]), number_in(parts[7]));
  if ((parts[1].matched &&
       (day.month() != number_in(parts[2]) || day.day() != number_in(parts[3]))) ||
      civil.hour() != number_in(parts[5]) || civil.minute() != number_in(parts[6])) {
    refuse(text, "is not in the calendar", "the order is year, month, day");
  }
  const auto found = find_zone(text, parts[9], civil).lookup(civil);
  if (found.kind != cctz::time_zone::civil_lookup::UNIQUE) {
    refuse(text,
           found.kind == cctz::time_zone::civil_lookup::REPEATED
               ? "happened twice, since the clocks were put back"
               : "never happened, since the clocks were put forward",
           "add the offset, such as +02:00");
  }
  const auto fraction = (parts[8].str() + "000000").substr(0, 6);
  return found.pre + std::chrono::microseconds(std::stoi(fraction));
}

}  // namespace barge::cli

#include "base/time.h"

#include <cctz/time_zone.h>

namespace barge::base {

std::string format_time(Time time) {
  return cctz::format("%E4Y-%m-%d %H:%M:%E*S%Ez", time, cctz::local_time_zone());
}

std::string format_utc(Time time) {
  return cctz::format("%E4Y-%m-%dT%H:%M:%E6SZ", time, cctz::utc_time_zone());
}

std::optional<Time> parse_rfc3339(const std::string& text) {
  // A year of many digits would overflow the count of microseconds.
  if (const auto year = text.find_first_of("0123456789"); text.find('-', year) > year + 4)
    return std::nullopt;
  Time time;
  if (!cctz::parse("%Y-%m-%dT%H:%M:%E*S%Ez", text, cctz::utc_time_zone(), &time))
    return std::nullopt;
  return time;
}

}  // namespace barge::base

#include <sstream>

#include "base/ini_file.h"
#include "base/text.h"
#include "cli/options/time_text.h"
#include "cli/units.h"
#include "postgres/client/standby_names.h"
#include "postgres/files/settings_file.h"
#include "repository/keys/key.h"
#include "tests/fuzz/targets.h"
#include "transport/location.h"
#include "transport/ssh/known_hosts.h"

namespace barge::fuzz {

// With durations and sizes.
void time(std::string_view input) {
  const auto now = base::time_from_number(1'772'370'309'250'000);
  base::Time instant;
  // A zone or a duration can lead out of the years of four digits.
  if (accepts("time", [&] { instant = cli::parse_time(input, now); }) &&
      base::format_utc(instant).find('-') == 4) {
    require(accepts([&] {
              require(cli::parse_time(base::format_utc(instant), now) == instant,
                      "a printed time is the same time");
            }),
            "a printed time can be pasted");
  }
  accepts("duration",
          [&] { require(cli::parse_duration(input).count() >= 0, "no duration is negative"); });
  accepts("size", [&] { cli::format_size(cli::parse_size(input)); });
  accepts("rate", [&] { require(cli::parse_rate(input) > 0, "no rate is zero"); });
}

// Whatever else people write.
void settings(std::string_view input) {
  accepts("ini", [&] { base::parse_ini(input, "barge.conf"); });
  accepts([&] {
    const auto host = transport::Location::parse(input).host.value_or(transport::Host());
    tally("location", !host.name.empty());
    require(!host.name.starts_with('-') && !host.user.starts_with('-'), "a host is no option");
  });
  accepts("key", [&] { repository::Key::parse(input, "key"); });
  std::istringstream file{std::string(input)};
  accepts("hosts", [&] { transport::KnownHosts("db1").read(file); });
  tally("standbys", postgres::lists_standby(input, "barge"));
  tally("setting", postgres::SettingLine::parse(input).has_value());
  accepts([&] {
    auto text = postgres::format_setting("name", input);
    text.pop_back();
    const auto line = postgres::SettingLine::parse(text);
    require(line && line->value == input, "a value stays data in a setting");
  });
  const auto escaped = base::escape(input);
  require(base::is_utf8(escaped) && escaped.find_first_of("\n\r\x1b") == std::string::npos,
          "a name cannot steer a terminal");
}

}  // namespace barge::fuzz

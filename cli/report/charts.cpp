#include "cli/report/charts.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/units.h"

namespace barge::cli {
namespace {

using namespace std::chrono_literals;
using Ticks = std::vector<std::pair<base::Time, std::string>>;

// So many labels fit on a telephone.
constexpr std::size_t most_ticks = 5;
// A chart has no more different places than this.
constexpr double places_per_percent = 4;

// Returns a tick at every `step`th unit of local time, or nothing if those are too many.
template <typename Unit>
std::optional<Ticks> try_ticks(base::Time start, base::Time end, int step, const char* format) {
  const auto zone = cctz::local_time_zone();
  // That day is a Monday.
  const Unit origin(cctz::civil_day(1900, 1, 1));
  const Unit first(cctz::convert(start, zone));
  Ticks ticks;
  for (auto unit = first + (step - (first - origin) % step); ticks.size() <= most_ticks;
       unit += step) {
    const auto time = cctz::convert(unit, zone);
    if (time > std::chrono::floor<std::chrono::seconds>(end)) return ticks;
    const bool is_midnight = cctz::civil_second(unit) == cctz::civil_day(unit);
    const bool names_day = is_midnight && std::string_view(format) == "%H:%M";
    ticks.emplace_back(time, cctz::format(names_day ? "%b %e" : format, time, zone));
  }
  return std::nullopt;
}

Ticks choose_ticks(base::Time start, base::Time end) {
  for (const int step : {1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720})
    if (auto ticks = try_ticks<cctz::civil_minute>(start, end, step, "%H:%M")) return *ticks;
  for (const int step : {1, 2, 3, 7, 14})
    if (auto ticks = try_ticks<cctz::civil_day>(start, end, step, "%b %e")) return *ticks;
  for (const int step : {1, 2, 3, 6, 12, 24, 60})
    if (auto ticks = try_ticks<cctz::civil_month>(start, end, step, "%b %Y")) return *ticks;
  return {};
}

// The smallest round size that is at least `bytes`, and whose half is round too.
std::uint64_t round_size_above(std::uint64_t bytes) {
  for (unsigned shift = 0; shift < 60; shift += 10) {
    for (const std::uint64_t count : {1U,  2U,  3U,  4U,   6U,   8U,   10U,  16U,  20U,  30U,
                                      40U, 60U, 80U, 100U, 160U, 200U, 300U, 400U, 600U, 800U})
      if (count << shift >= std::max<std::uint64_t>(bytes, 4)) return count << shift;
  }
  return bytes;
}

}  // namespace

std::string format_minute(base::Time time) {
  return cctz::format("%E4Y-%m-%d %H:%M", time, cctz::local_time_zone());
}

TimeAxis::TimeAxis(base::Time first, base::Time last) {
  const auto length = std::max<base::Time::duration>(last - first, 5min);
  start_ = last - length - length / 40;
  end_ = last + length / 40;
  // A label at the very end would stick out.
  ticks_ = choose_ticks(start_, last - length / 40);
}

double TimeAxis::percent_of(base::Time time) const {
  return 100 * std::chrono::duration<double>(std::clamp(time, start_, end_) - start_) /
         (end_ - start_);
}

Html TimeAxis::draw_grid() const {
  Html lines;
  for (const auto& [time, label] : ticks_) {
    lines +=
        Html::of(R"(<line class="grid" x1="{0:.1f}%" x2="{0:.1f}%" y2="100%"/>)", percent_of(time));
  }
  return lines;
}

Html TimeAxis::draw_labels() const {
  Html labels;
  for (const auto& [time, label] : ticks_)
    labels += Html::of(R"(<text x="{:.1f}%" y="14">{}</text>)", percent_of(time), label);
  return Html::of(R"(<svg class="axis" aria-hidden="true">{}</svg>)", labels);
}

void Lane::add_span(base::Time from, base::Time to) {
  const auto left = axis_->percent_of(from);
  const auto right = axis_->percent_of(to);
  if (right <= left) return;
  spans_ += Html::of(R"(<rect class="window" x="{:.2f}%" y="15%" width="{:.2f}%" height="70%" )"
                     R"(rx="3"><title>Any moment from {} to {}</title></rect>)",
                     left, right - left, format_minute(from), format_minute(to));
}

void Lane::add_mark(Mark kind, base::Time time, std::string title) {
  if (axis_->has(time))
    marks_[{kind, std::lround(axis_->percent_of(time) * places_per_percent)}] = std::move(title);
}

// A failure differs by its shape too, for a printout and for readers who cannot tell colours apart.
Html Lane::draw() const {
  Html marks;
  for (const auto& [key, title] : marks_) {
    const auto x = static_cast<double>(key.second) / places_per_percent;
    if (key.first == Mark::failure) {
      marks += Html::of(R"(<svg x="{}%" y="50%"><path class="failure" d="M-4-4 4 4M-4 4 4-4">)"
                        "<title>{}</title></path></svg>",
                        x, title);
    } else {
      marks += Html::of(R"(<circle class="{}" cx="{}%" cy="50%" r="3"><title>{}</title></circle>)",
                        key.first == Mark::backup ? "backup" : "run", x, title);
    }
  }
  return Html::of(R"(<svg class="lane" aria-hidden="true">{}{}{}</svg>)", axis_->draw_grid(),
                  spans_, marks);
}

Html draw_sizes(std::vector<SizeAt> sizes, ChartStyle style, const std::string& description) {
  std::ranges::stable_sort(sizes, {}, &SizeAt::time);
  const TimeAxis axis(sizes.front().time, sizes.back().time);
  const auto top = round_size_above(std::ranges::max(sizes, {}, &SizeAt::bytes).bytes);
  std::map<double, double> heights;
  for (const auto& [time, bytes] : sizes) {
    auto& height =
        heights[std::round(axis.percent_of(time) * places_per_percent) / places_per_percent];
    height = std::max(height, 100 * static_cast<double>(bytes) / static_cast<double>(top));
  }
  Html path;
  for (const auto& [x, height] : heights) {
    path += style == ChartStyle::bars ? Html::of("M{} 100V{:.1f}", x, 100 - std::max(height, 1.0))
                                      : Html::of("{},{:.1f} ", x, 100 - height);
  }
  const auto [last_x, last_height] = *heights.rbegin();
  const auto shapes =
      style == ChartStyle::bars
          ? Html::of(R"(<path class="bars" stroke-width="{:.2f}" d="{}"/>)",
                     std::clamp(50 / static_cast<double>(heights.size()), 0.3, 2.0), path)
          : Html::of(R"(<polygon class="area" points="{0},100 {1}{2},100"/>)"
                     R"(<polyline class="curve" points="{1}"/>)",
                     heights.begin()->first, path, last_x);
  const auto last_point = style == ChartStyle::area
                              ? Html::of(R"(<circle class="backup" cx="{}%" cy="{:.1f}%" r="3"/>)",
                                         last_x, 100 - last_height)
                              : Html();
  return Html::of(
      R"(<div class="chart"><div class="scale"><span>{}</span><span>{}</span><span>0</span></div>)"
      R"(<svg class="plot" role="img" aria-label="{}">{}<line class="grid" x2="100%"/>)"
      R"(<line class="grid" x2="100%" y1="50%" y2="50%"/>)"
      R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none">{}</svg>{}</svg>{}</div>)",
      format_size(top), format_size(top / 2), description, axis.draw_grid(), shapes, last_point,
      axis.draw_labels());
}

}  // namespace barge::cli

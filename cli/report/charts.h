#pragma once

// Charts over time, as inline SVG. They fill the width that they are given, and their text keeps
// its size.

#include <map>
#include <vector>

#include "base/time.h"
#include "cli/report/html.h"

namespace barge::cli {

// For example "2026-03-01 14:05", in local time.
std::string format_minute(base::Time time);

class TimeAxis {
 public:
  // The axis is a little longer than this, so that a mark at either end has room.
  TimeAxis(base::Time first, base::Time last);

  bool has(base::Time time) const { return time >= start_ && time <= end_; }
  // From 0 to 100. A time beyond the axis is moved to its end.
  double percent_of(base::Time time) const;
  Html draw_grid() const;
  Html draw_labels() const;

 private:
  base::Time start_;
  base::Time end_;
  std::vector<std::pair<base::Time, std::string>> ticks_;
};

// One row of a time line.
class Lane {
 public:
  // Later kinds are drawn over earlier ones.
  enum class Mark : std::uint8_t { run, backup, failure };

  explicit Lane(const TimeAxis& axis) : axis_(&axis) {}

  void add_span(base::Time from, base::Time to);
  // Of the marks of one kind that would cover each other, only the last is drawn.
  void add_mark(Mark kind, base::Time time, std::string title);
  bool has_marks() const { return !marks_.empty(); }
  Html draw() const;

 private:
  const TimeAxis* axis_;
  Html spans_;
  std::map<std::pair<Mark, long>, std::string> marks_;
};

struct SizeAt {
  base::Time time;
  std::uint64_t bytes = 0;
};

enum class ChartStyle : std::uint8_t { area, bars };

// `sizes` must not be empty. `description` is for screen readers.
Html draw_sizes(std::vector<SizeAt> sizes, ChartStyle style, const std::string& description);

}  // namespace barge::cli

#pragma once

// The parts of a report that describe one repository. Each needs a report that has a status, and is
// empty if it has nothing to show.

#include "cli/report/charts.h"
#include "cli/report/repository_report.h"

namespace barge::cli {

inline constexpr std::chrono::days time_line_length{31};

// Where a repository's time line starts: a month ago, or later if it has nothing so old.
base::Time start_of_time_line(const RepositoryReport& report, base::Time now);
// The restorable windows of all timelines, and the backups, in one lane.
Lane lane_of_restore_points(const RepositoryReport& report, const TimeAxis& axis);

Html time_line_legend(bool has_runs);

Html time_line_section(const RepositoryReport& report, base::Time now);
Html growth_section(const RepositoryReport& report);
Html space_section(const RepositoryReport& report);
Html records_section(const RepositoryReport& report);

}  // namespace barge::cli

#pragma once

#include "cli/report/html.h"
#include "cli/report/repository_report.h"

namespace barge::cli {

// The whole page, which needs no other file and runs no script. Several repositories get an
// overview first.
Html report_as_page(std::vector<RepositoryReport> reports, base::Time now);

}  // namespace barge::cli

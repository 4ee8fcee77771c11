#pragma once

// The three output formats of `barge status --all`.

#include "backup/health/status.h"
#include "cli/fleet.h"

namespace barge::cli {

using FleetStatus = std::vector<FleetAnswer<backup::Status>>;

std::string fleet_as_text(const FleetStatus& fleet, base::Time now);
std::vector<JsonObject> fleet_as_json(const FleetStatus& fleet);
std::string fleet_as_metrics(const FleetStatus& fleet);

}  // namespace barge::cli

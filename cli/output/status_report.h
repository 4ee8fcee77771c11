#pragma once

// The three output formats of `barge status`.

#include "backup/health/status.h"
#include "cli/output/json.h"

namespace barge::cli {

std::string describe_key_change(const backup::FormerKeyReach& reach, base::Time now);
JsonObject former_keys_as_json(const backup::FormerKeyReach& reach);

std::string status_as_text(const backup::Status& status, const std::string& location,
                           base::Time now);
JsonObject status_as_json(const backup::Status& status);
// Escapes the value of a metric's label.
std::string as_metric_label(const std::string& text);
// Returns the metrics in the Prometheus text format.
std::string status_as_metrics(const backup::Status& status, const std::string& location);

}  // namespace barge::cli

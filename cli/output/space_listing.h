#pragma once

#include "backup/space/space_use.h"
#include "cli/output/json.h"

namespace barge::cli {

// One line of `barge du`, or one bar of a report.
struct SpaceRow : backup::SpaceShare {
  // The row is a part of the database above it.
  bool is_nested = false;
  // The name is a description, such as "other files".
  bool is_remainder = false;
};

// Each list is cut after `most_rows` items, and the rest becomes one row.
std::vector<SpaceRow> space_as_rows(const backup::SpaceUse& use, std::size_t most_rows);
// For example "42%" or "0.3%".
std::string format_share(std::uint64_t part, std::uint64_t whole);

std::string space_as_text(const backup::SpaceUse& use, std::size_t most_rows);
JsonObject space_as_json(const backup::SpaceUse& use);

}  // namespace barge::cli

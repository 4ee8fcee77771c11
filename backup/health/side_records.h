#pragma once

// The small objects that neither a backup, nor the journal, nor a WAL segment accounts for.

#include "engine/context.h"
#include "repository/sample.h"

namespace barge::backup {

enum class SideRecord : std::uint8_t {
  // Its name says all that a reader needs.
  marker,
  // A timeline's history file.
  history,
  // A second repository may have the same object. A restore can do without it.
  optional,
};

// Returns nothing for an object of any other kind.
std::optional<SideRecord> side_record_kind(const std::string& name);

// Reads the side records in `sample`, and returns the names of those that are lost to damage.
std::vector<std::string> find_lost_side_records(const repository::Repository& repository,
                                                const repository::Sample& sample,
                                                const engine::Context& context);

}  // namespace barge::backup

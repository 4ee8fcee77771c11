#pragma once

#include "repository/journal.h"

namespace barge::repository {

// A journal that was deleted, or whose last records were, has no gap in its numbers. But a snapshot
// that the journal does not list may show that the journal once had more. This then marks the
// journal as having lost records. It costs one listing.
void look_for_lost_records(const Repository& repository, Journal& journal);

}  // namespace barge::repository

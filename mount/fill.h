#pragma once

#include "mount/overlay.h"

namespace barge::mount {

// Reads the overlay's section from front to back, and stores what is still missing. It gives way to
// the reads of the mount. Damage does not stop it: what is intact is stored, and the damage is
// thrown at the end. Nothing is synced.
void fill(Overlay& overlay, PageSource& source, const engine::Context& context);

}  // namespace barge::mount

#pragma once

#include "archive/tree/transfer.h"
#include "backup/catalog/catalog.h"

namespace barge::backup {

// Throws Refusal if `second` holds a different history for the generation of `first`.
void check_same_history(const Catalog& first, const repository::Repository& second,
                        const repository::Journal& second_journal,
                        const base::Cancellation& cancellation);

// Copies to `second` the adoptions and the branch removals that `second` lacks.
void copy_adoptions_and_removals(const repository::Journal& first,
                                 const repository::Repository& second,
                                 repository::Journal& second_journal);

// Call this once `target` has all the WAL of the view.
void copy_receivers(const walstream::WalView& first, const walstream::WalArchive& target);

// Copies one generation's WAL, oldest first, except the WAL that `second` has or has expired. Then
// copies the positions of the WAL receivers. Returns the number of segments copied. Any damage is
// added to `problems`.
std::uint64_t sync_wal(const Catalog& first, const repository::Repository& second,
                       const repository::Journal& second_journal, const engine::Context& context,
                       std::vector<std::string>& problems);

}  // namespace barge::backup

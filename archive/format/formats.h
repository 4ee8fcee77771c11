#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "archive/tree/batch.h"
#include "archive/tree/losses.h"
#include "archive/tree/selection.h"
#include "base/events.h"
#include "base/stream.h"

namespace barge::archive {

enum class Format : std::uint8_t { tar_zst, tar, fa1 };

// `level` is the zstd level. The caller commits the output once the sink is finished.
std::unique_ptr<BatchSink> make_encoder(Format format, int level, base::Output& output,
                                        base::Events& events);

// Called with each directory of an incremental GNU tar archive, before the decoder returns the
// directory. Such a directory implies the removal of whatever else is in it. The check may throw.
using IncrementalCheck = std::function<void(const RelativePath& directory)>;

// Detects the format from the first bytes. The decoder may also return entries outside `selection`.
// With `losses`, it goes on after damage to an archive in barge's own format.
std::unique_ptr<BatchSource> make_decoder(base::BufferedInput& input, const Selection& selection,
                                          IncrementalCheck check_incremental = {},
                                          Losses* losses = nullptr);

}  // namespace barge::archive

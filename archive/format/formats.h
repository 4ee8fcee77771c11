#pragma once

#include <cstdint>
#include <memory>

#include "archive/tree/batch.h"
#include "archive/tree/selection.h"
#include "base/events.h"
#include "base/stream.h"

namespace barge::archive {

enum class Format : std::uint8_t { tar_zst, tar, fa1 };

// `level` is zstd's. The caller commits the output once the sink is finished.
std::unique_ptr<BatchSink> make_encoder(Format format, int level, base::Output& output,
                                        base::Events& events);

// Tells the format from the first bytes. The decoder may give entries beyond `selection`.
std::unique_ptr<BatchSource> make_decoder(base::BufferedInput& input, const Selection& selection);

}  // namespace barge::archive

#pragma once

#include "archive/tree/batch.h"
#include "base/bytes.h"

namespace barge::archive {

// The stretch of a pax stream that holds a batch: headers, content and padding, in whole blocks.
// The pieces of a file must follow each other and cover its data exactly. The result points into
// `scratch` or into the batch.
base::Bytes encode_pax(const Batch& batch, base::Buffer& scratch);

}  // namespace barge::archive

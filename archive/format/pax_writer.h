#pragma once

#include "archive/tree/batch.h"
#include "base/bytes.h"

namespace barge::archive {

// The stretch of a pax stream that holds a batch: headers, content and padding, in whole blocks.
// The pieces of a file must follow each other and cover its data exactly, and the data of all must
// lie in the storage in order. The result lies there too, and the pieces' data within it.
base::Bytes encode_pax(Batch& batch);

}  // namespace barge::archive

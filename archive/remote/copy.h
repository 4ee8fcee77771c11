#pragma once

#include "archive/remote/copy_options.h"
#include "base/cancellation.h"
#include "transport/location.h"
#include "transport/protocol/greeting.h"

namespace barge::archive {

struct Copy {
  transport::Location source;
  transport::Location destination;
  CopyOptions options;
  transport::RemoteOptions remote;
  PolicyMaker make_policy;
};

// Makes the destination hold what the source holds, durably. Each end runs where its directory is.
// Between two other hosts, the compressed data passes through this one.
void copy_tree(Copy copy, base::Events& events, base::Cancellation& cancellation);

}  // namespace barge::archive

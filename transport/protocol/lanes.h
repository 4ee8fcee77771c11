#pragma once

// Each SSH connection starts a `barge serve` of its own. To share one link, the later ones hand
// their standard streams to the first, over a socket on that host.

#include <chrono>
#include <string>
#include <vector>

#include "transport/protocol/link.h"

namespace barge::transport {

class LaneGate {
 public:
  LaneGate();

  // What a further connection needs to join: the socket's name and a secret.
  const std::string& ticket() const { return ticket_; }
  // Fills the places after the first.
  void collect(std::vector<Lane>& lanes, std::chrono::seconds timeout,
               const base::Cancellation& cancellation) const;

 private:
  std::string ticket_;
  base::Descriptor listener_;
};

// Returns when the first process has no more use for the lane.
void join_lane(const Lane& lane, const std::string& ticket, std::size_t number,
               const base::Cancellation& cancellation);

}  // namespace barge::transport

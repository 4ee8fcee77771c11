#pragma once

#include <future>
#include <utility>

#include "transport/store/store.h"

namespace barge::transport {

// Lets `requests` share their round trips with whatever the caller does next. On a far store, they
// start at once on a thread of their own, and destroying the future waits for them. On any other
// store, they run only when the result is asked for.
auto ask_ahead(const Store& store, auto requests) {
  return std::async(store.is_far() ? std::launch::async : std::launch::deferred,
                    std::move(requests));
}

}  // namespace barge::transport

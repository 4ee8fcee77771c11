#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "base/error.h"

namespace barge::testing {

// What `work` throws. It is a test failure if it throws nothing.
inline base::Error error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const base::Error& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {base::ErrorKind::cancelled, "nothing was thrown"};
}

}  // namespace barge::testing

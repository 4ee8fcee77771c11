#pragma once

#include <string>
#include <utility>

#include "base/error.h"

namespace barge::base {

// The fault lies in what was asked for, such as a wrong option or the wrong server. Other errors of
// the kind `usage` can also come from a disk that is gone or a right that was revoked.
class Refused : public Error {
 public:
  using Error::Error;
};

[[noreturn]] inline void throw_refused(const std::string& message, std::string hint = {}) {
  throw Refused(ErrorKind::usage, message, std::move(hint));
}

}  // namespace barge::base

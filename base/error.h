#pragma once

#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace barge::base {

// The protocol carries these numbers.
enum class ErrorKind : std::uint8_t {
  failed = 0,
  usage = 1,
  damaged = 2,
  cancelled = 3,
  locked = 4,
  // Another host could not be reached, or was lost. Trying again may help.
  unreachable = 5,
};

// Something that the world did wrong. The message says what failed, on what, and why; the hint says
// what to do. Both may hold raw names: whoever prints them escapes them.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string hint = {}, int code = 0);

  ErrorKind kind() const { return kind_; }
  const std::string& hint() const { return hint_; }
  // The errno of the system call that has failed, or zero.
  int code() const { return code_; }

 private:
  ErrorKind kind_;
  std::string hint_;
  int code_;
};

// What a library has thrown is of the kind `failed`.
Error as_error(const std::exception& exception);

// Whether an errno tells of the machine, and nothing of the file that was asked for. Such a failure
// must never pass for "there is no such thing".
inline bool is_machine_fault(int code) {
  return code == EIO || code == ENOMEM || code == EMFILE || code == ENFILE;
}

// A name as messages show it: in quotes, and shortened in the middle if it would fill a screen.
std::string quote(std::string_view name);

// The system's words for an errno value.
std::string describe_errno(int code);

// Throws "cannot ACTION: REASON", with a hint where the code suggests one.
[[noreturn]] void throw_system_error(std::string_view action, int code);

// Throws "cannot ACTION 'PATH': REASON".
[[noreturn]] void throw_file_error(std::string_view action, std::string_view path,
                                   int code = errno);

// The same, if `is_machine_fault(code)`. For a call whose other failures are an answer.
void throw_if_machine_fault(std::string_view action, std::string_view path, int code = errno);

// Throws an error of the kind `damaged`. Decoders add the place.
[[noreturn]] void throw_damaged(const std::string& reason);

}  // namespace barge::base

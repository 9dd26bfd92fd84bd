// The two kinds of failure: the user's, and ours.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace fencil {

/// A wrong program, argument or file. `what()` is complete: "[place: ]error: cause[\nnote:
/// remedy]".
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// There is not enough memory for something that is named in `what()`.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// A broken invariant of fencil itself.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& what) : std::logic_error("internal error: " + what) {}
};

/// Throws an Error that has no place in a source text. A remedy follows as "\nnote: ...".
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error("error: " + fmt::format(format, std::forward<Args>(args)...));
}

inline void expect(bool holds, const char* invariant) {
  if (!holds) throw InternalError(invariant);
}

}  // namespace fencil

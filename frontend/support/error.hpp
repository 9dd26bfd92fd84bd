// The two kinds of failure: the user's, and ours.
#pragma once

#include <fmt/format.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "frontend/support/diagnostic.hpp"

namespace fencil {

/// A wrong program, argument or file. `what()` is the message in words that suit any interface.
/// Code that needs a part of the message takes that part from diagnostic().
class Error : public std::runtime_error {
 public:
  explicit Error(Diagnostic diagnostic);

  const Diagnostic& diagnostic() const { return *diagnostic_; }
  /// These two are for a caller that knows more. It then rethrows the error, which keeps its type.
  void add_note(Note note);
  void set_place(SourcePlace place);

 private:
  /// Shared, since copying an exception must not throw.
  std::shared_ptr<const Diagnostic> diagnostic_;
};

/// There is not enough memory for something that the cause names.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// A call that is wrong whatever the data. Without a remedy, std::invalid_argument says the same.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A broken invariant of fencil itself.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& what) : std::logic_error("internal error: " + what) {}
};

/// An Error's own diagnostic. For any other exception, `what()` is taken as diagnose() takes it.
Diagnostic diagnostic_of(const std::exception& failure);

/// Throws an Error that has no place in a source text. Each note follows as "\nnote: ...".
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(diagnose(fmt::format(format, std::forward<Args>(args)...)));
}

/// The same with a last note, which is usually a remedy from remedy.hpp.
template <typename Failure = Error, typename... Args>
[[noreturn]] void fail_with(Note note, fmt::format_string<Args...> format, Args&&... args) {
  Diagnostic diagnostic = diagnose(fmt::format(format, std::forward<Args>(args)...));
  diagnostic.notes.push_back(std::move(note));
  throw Failure(std::move(diagnostic));
}

inline void expect(bool holds, const char* invariant) {
  if (!holds) throw InternalError(invariant);
}

}  // namespace fencil

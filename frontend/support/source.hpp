// Source texts, places in them, and errors that point at a place.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/support/error.hpp"

namespace fencil {

struct Source;

/// Byte offsets into a source, which must outlive the span. A span with no source is nowhere.
struct Span {
  const Source* source = nullptr;
  uint32_t begin = 0;
  uint32_t end = 0;

  explicit operator bool() const { return source != nullptr; }
  Span to(Span last) const { return {source, begin, last.end}; }
  /// "file:line:column"
  std::string place() const;
  /// "file:line", or nothing if it is nowhere.
  std::string line() const;
  /// The start of what the user wrote there, on one line.
  std::string quoted() const;
  /// In generated text, the part of the user's that it was made of. Otherwise itself.
  Span original() const;
};

struct Source {
  std::string name;
  std::string text;
  /// Of generated text: from each of these offsets on, it was made of that span of one of `files`.
  std::vector<std::pair<uint32_t, Span>> origins;
  std::vector<std::shared_ptr<const Source>> files;

  /// Throws Error if the file cannot be read, or fails check().
  static std::shared_ptr<const Source> read(const std::string& path);
  /// Throws Error if the text is too long, or is plainly not UTF-8.
  void check() const;
};

/// The place, the line, a caret under the span, and the remedy as a note.
std::string message_at(Span span, const std::string& cause, const std::string& remedy);
/// Throws that as an Error.
[[noreturn]] void fail_at(Span span, const std::string& cause, const std::string& remedy = {});

/// "did you mean `x`?" for the candidate nearest to `word`, or nothing if none is near.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

/// "a, b, c"
std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

}  // namespace fencil

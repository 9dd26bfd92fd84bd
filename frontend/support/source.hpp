// Source texts, places in them, and errors that point at a place.
#pragma once

#include <cstdint>
#include <map>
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
  /// The span as a diagnostic keeps it. This and the next three describe the original().
  SourcePlace located() const;
  /// "file:line:column"
  std::string place() const;
  /// "file:line", or nothing if the span is nowhere.
  std::string line() const;
  /// The start of what the user wrote there, on one line.
  std::string quoted() const;
  /// The part of the user's file that this part of a generated text came from, or else this span.
  Span original() const;
};

struct Source {
  std::string name;
  std::string text;
  /// For a generated text: from each of these offsets on, the text came from that span, which lies
  /// in one of `files` or is nowhere. The offsets ascend.
  std::vector<std::pair<uint32_t, Span>> origins;
  std::vector<std::shared_ptr<const Source>> files;
  /// For a generated text: the user's name of each parameter that the generator had to rename.
  std::map<std::string, std::string> original_names;
  /// Whether a program wrote this text.
  bool is_generated = false;
  /// The files that this one imports, directly or not, each once.
  std::vector<std::shared_ptr<const Source>> imports;
  /// Whether this text was read because another imports it.
  bool is_imported = false;
  /// The number of the first line, which is not 1 for a later part of what has been typed.
  int first_line = 1;

  /// Whether `other` is this text or one of its imports.
  bool reaches(const Source& other) const;
  /// A text that changes whenever one of the imports does. It is empty if there is none.
  std::string imported_text() const;

  /// Throws Error if the file cannot be read, or fails check().
  static std::shared_ptr<const Source> read(const std::string& path);
  /// Throws Error if the text is too long, or is plainly not UTF-8.
  void check() const;
};

bool has_cpp_extension(const std::string& path);

/// `remedy` is a note, and may be empty.
Diagnostic diagnose_at(Span span, const std::string& cause, const std::string& remedy = {});
/// Throws the same diagnostic as an Error.
[[noreturn]] void fail_at(Span span, const std::string& cause, const std::string& remedy = {});

/// "did you mean `x`?" if `word` is likely to be a candidate that was mistyped, and otherwise
/// nothing.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

/// "a, b, c"
std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

}  // namespace fencil

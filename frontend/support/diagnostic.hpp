// A failure as data. A layer that knows more adds a place or a note, and only the interface that
// the user sees turns the parts into a message.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fencil {

/// Where a fault is. Unlike a Span, this is a copy, so it outlives the source text.
struct SourcePlace {
  /// Empty if the fault has no place.
  std::string file;
  /// Both count from 1, and are 0 for a fault of the whole file.
  int line = 0;
  int column = 0;
  /// The line of the source, and under it a line that marks the fault. It may be empty.
  std::string excerpt;

  /// "file:line:column", or "file".
  std::string text() const;
};

/// One more fact about a failure, or what to do about the failure.
struct Note {
  /// In words that suit any interface.
  std::string text;
  /// The kind of a remedy that each interface words for itself (see remedy.hpp), or else empty.
  std::string remedy;
  std::vector<std::string> arguments;
};

/// An interface's own words for remedies, by kind. "{0}" stands for a remedy's first argument.
struct Wording {
  std::map<std::string, std::string> templates;

  /// The note's own text, unless there is a template for its kind.
  std::string word(const Note& note) const;
};

struct Diagnostic {
  SourcePlace place;
  std::string cause;
  std::vector<Note> notes;
  /// A message that Clang or a host has finished. It is shown in place of the place and the cause.
  std::optional<std::string> report;
  /// Whether the program works all the same, though perhaps not as it was meant.
  bool is_warning = false;

  /// "[place: ]error: cause[\nexcerpt][\nnote: text]...", or the same with "warning".
  std::string message(const Wording& wording = {}) const;
};

/// From the short form in which a failure is written down: "cause[\nnote: text]...".
Diagnostic diagnose(std::string_view text);

}  // namespace fencil

#include "frontend/support/diagnostic.hpp"

#include <fmt/format.h>

namespace fencil {
namespace {

constexpr std::string_view kNoteLabel = "\nnote: ";

}  // namespace

std::string SourcePlace::text() const {
  return line > 0 ? fmt::format("{}:{}:{}", file, line, column) : file;
}

std::string Wording::word(const Note& note) const {
  const auto found = templates.find(note.remedy);
  if (found == templates.end()) return note.text;
  // A host writes the template, so any other brace is plain text.
  std::string text;
  for (std::string_view rest = found->second; !rest.empty();) {
    const bool is_argument = rest.size() >= 3 && rest[0] == '{' && rest[2] == '}' &&
                             static_cast<size_t>(rest[1] - '0') < note.arguments.size();
    text += is_argument ? std::string_view(note.arguments[rest[1] - '0']) : rest.substr(0, 1);
    rest.remove_prefix(is_argument ? 3 : 1);
  }
  return text;
}

std::string Diagnostic::message(const Wording& wording) const {
  std::string text = report.value_or("");
  if (!report) {
    if (const std::string where = place.text(); !where.empty()) text = where + ": ";
    text += (is_warning ? "warning: " : "error: ") + cause;
    if (!place.excerpt.empty()) text += "\n" + place.excerpt;
  }
  for (const Note& note : notes) text.append(kNoteLabel).append(wording.word(note));
  return text;
}

Diagnostic diagnose(std::string_view text) {
  size_t end = text.find(kNoteLabel);
  Diagnostic diagnostic{.cause = std::string(text.substr(0, end))};
  while (end != std::string_view::npos) {
    text.remove_prefix(end + kNoteLabel.size());
    end = text.find(kNoteLabel);
    diagnostic.notes.push_back({std::string(text.substr(0, end))});
  }
  return diagnostic;
}

}  // namespace fencil

#include "frontend/support/remedy.hpp"

#include <algorithm>
#include <array>

#include "frontend/support/source.hpp"

namespace fencil {
namespace {

struct RemedyWords {
  const char* kind;
  const char* text;
};

/// In the order of the enumeration.
constexpr auto kRemedies = std::to_array<RemedyWords>({
    {"choose-entry", "choose one by its name"},
    {"give-mesh", "load the program on a mesh"},
    {"give-size", "give the size of {0}"},
    {"give-mesh-or-size", "give a mesh, or the size of {0}"},
    {"choose-size", "if both are right, give the size of {0}"},
    {"give-table", "give the mesh a table for {0}"},
    {"replace-table", "or give the mesh another table for {0}"},
    {"redeclare", "or declare `{0}` with the type of the value"},
    {"define", "declare it as a parameter, or give it a value with `=` before this line"},
    {"give-include-folder", "give the folder of a header of your own as an include folder"},
    {"give-import-folder", "give its folder as an include folder"},
    {"enable-profile", "turn profiling on when the runtime is created"},
    {"save-profile", "a profile is read back from its JSON"},
    {"use-horizontal-layout", "The horizontal layout would save that."},
    {"try-tuning", "Try autotuning, and the other layout."},
});
static_assert(kRemedies.size() == static_cast<size_t>(Remedy::TryTuning) + 1);

}  // namespace

Note remedy(Remedy kind, std::vector<std::string> arguments) {
  const RemedyWords& words = kRemedies[static_cast<size_t>(kind)];
  Note note{{}, words.kind, std::move(arguments)};
  Wording plain;
  plain.templates[words.kind] = words.text;
  note.text = plain.word(note);
  return note;
}

Wording parse_wording(const std::vector<std::string>& entries) {
  std::vector<std::string> kinds(kRemedies.size());
  std::ranges::transform(kRemedies, kinds.begin(), &RemedyWords::kind);
  Wording wording;
  for (const std::string& entry : entries) {
    const size_t sign = entry.find('=');
    const std::string kind = entry.substr(0, sign);
    if (sign == std::string::npos || std::ranges::count(kinds, kind) == 0)
      throw std::invalid_argument(
          fmt::format("the remedy `{}` is not of the form KIND=TEXT\nnote: the kinds are {}", entry,
                      join(kinds)));
    wording.templates[kind] = entry.substr(sign + 1);
  }
  return wording;
}

}  // namespace fencil

#include "frontend/support/error.hpp"

namespace fencil {

Error::Error(Diagnostic diagnostic)
    : std::runtime_error(diagnostic.message()),
      diagnostic_(std::make_shared<Diagnostic>(std::move(diagnostic))) {}

void Error::add_note(Note note) {
  Diagnostic longer = diagnostic();
  longer.notes.push_back(std::move(note));
  *this = Error(std::move(longer));
}

void Error::set_place(SourcePlace place) {
  Diagnostic placed = diagnostic();
  placed.place = std::move(place);
  *this = Error(std::move(placed));
}

Diagnostic diagnostic_of(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  return error ? error->diagnostic() : diagnose(failure.what());
}

}  // namespace fencil

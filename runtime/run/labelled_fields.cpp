#include "runtime/run/labelled_fields.hpp"

#include "runtime/io/labels.hpp"

namespace fencil {

void check_same_points(const Fencil& fencil, std::span<const Field> arguments) {
  std::vector<Labelled> earlier;
  for (size_t id = 0; id < arguments.size(); ++id) {
    if (!arguments[id].labels) continue;
    Labelled next{fencil.module().fields[id].name, arguments[id].as_array()};
    aligned(next, earlier, [](const std::string& /*axis*/) { return false; });
    earlier.push_back(std::move(next));
  }
}

void inherit_labels(Field& field, std::span<const Field> others) {
  std::vector<Labelled> labelled;
  for (const Field& other : others) {
    if (other.labels) labelled.push_back({{}, other.as_array()});
  }
  if (!labelled.empty()) field.labels = inherited(field.as_array(), labelled);
}

}  // namespace fencil

#include "runtime/run/labelled_fields.hpp"

#include <algorithm>

#include "runtime/io/labels.hpp"

namespace fencil {
namespace {

/// The arguments, without the inherited labels that a run makes obsolete.
std::vector<Field> with_lasting_labels(const Fencil& fencil, std::span<const Field> arguments) {
  std::vector<Field> fields(arguments.begin(), arguments.end());
  for (FieldId id = 0; id < std::ssize(fields); ++id) {
    if (outlives_its_labels(fencil, id, fields[id]))
      fields[id].labels = arguments[id].labels->own.value_or(nullptr);
  }
  return fields;
}

}  // namespace

bool outlives_its_labels(const Fencil& fencil, FieldId id, const Field& field) {
  if (!field.labels || !field.labels->own || !fencil.is_output(id)) return false;
  const std::vector<Statement>& body = fencil.program().body;
  bool is_read = false;
  for_each_statement(body, [&](const Statement& statement) {
    is_read = is_read || std::ranges::count(fields_in(expressions_of(statement)), id) > 0 ||
              (statement.kind == Statement::Kind::Keep &&
               fencil.module().fields[statement.target].of == id);
  });
  return !is_read && std::ranges::any_of(body, [&](const Statement& statement) {
    return writes_whole_fields(statement) && std::ranges::count(targets_of(statement), id) > 0;
  });
}

bool writes_whole_fields(const Statement& statement) {
  return statement.kind != Statement::Kind::Assign ||
         std::ranges::any_of(statement.segments,
                             [](const Segment& segment) { return segment.set.empty(); });
}

void renew_inherited_labels(const Fencil& fencil, std::span<const Field> arguments) {
  const std::vector<Field> lasting = with_lasting_labels(fencil, arguments);
  for (size_t id = 0; id < arguments.size(); ++id) {
    Field renewed = lasting[id];
    if (renewed.labels == arguments[id].labels) continue;
    inherit_labels(renewed, lasting);
    // Arrays with no labels say nothing against the old ones. inherited() makes labels for one
    // field alone, so no other field sees this change.
    if (renewed.labels && !renewed.labels->dimensions.empty())
      *std::const_pointer_cast<Labels>(arguments[id].labels) = *renewed.labels;
  }
}

void check_same_points(const Fencil& fencil, std::span<const Field> arguments) {
  const std::vector<Field> fields = with_lasting_labels(fencil, arguments);
  std::vector<Labelled> earlier;
  for (size_t id = 0; id < fields.size(); ++id) {
    if (!fields[id].labels) continue;
    Labelled next{fencil.module().fields[id].name, fields[id].as_array()};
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

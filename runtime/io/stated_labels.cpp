#include "runtime/io/stated_labels.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "frontend/support/source.hpp"

namespace fencil {
namespace {

/// `stated` has the coordinate's attributes, and its `name` and `values` if they were given.
void label_axis(Labels& labels, const Labelled& field, const std::string& axis, Attributes stated) {
  const auto found = std::ranges::find(field.array.dimensions, axis);
  if (found == field.array.dimensions.end()) fail("`{}` has no axis {}", field.name, axis);
  const size_t d = found - field.array.dimensions.begin();
  const int64_t first = field.array.first_index(d);
  const int64_t extent = field.array.shape[d];
  const std::string name = stated.contains("name") ? stated.text("name") : axis;
  const bool has_values = stated.contains("values");
  const std::vector<long double> values = stated.exact_numbers("values");
  if (has_values && std::ssize(values) != extent)
    fail("the coordinate `{}` of `{}` must be {} numbers", name, field.name, extent);
  for (const char* key : {"name", "values"}) stated.values.erase(key);
  if (!has_values && !stated.values.empty())
    fail("the coordinate `{}` of `{}` has attributes, but no values", name, field.name);

  std::erase_if(labels.coordinates,
                [&](const auto& old) { return std::ranges::count(old->axes, axis) > 0; });
  labels.dimensions[axis] = {has_values ? "" : name, first, extent};
  if (!has_values) return;
  Array array = Array::zeros(DType::Float64, {extent});
  array.dimensions = {name};
  std::ranges::copy(values, array.data<double>());
  labels.coordinates.push_back(std::make_shared<Coordinate>(
      Coordinate{.variable = {name, DType::Float64, {name}, {extent}, std::move(stated)},
                 .axes = {axis},
                 .first = {first},
                 .values = std::move(array),
                 .file = "the host"}));
}

}  // namespace

std::shared_ptr<const Labels> with_stated_labels(
    const Labelled& field, std::span<const std::pair<std::string, std::string>> statements) {
  Labels labels = field.array.labels ? *field.array.labels : Labels();
  std::map<std::string, Attributes> of_axis;
  for (const auto& [key, text] : statements) {
    if (const size_t colon = key.find(':'); colon != std::string::npos) {
      of_axis[key.substr(0, colon)].set_text(key.substr(colon + 1), text);
    } else if (std::ranges::count(kDescriptiveAttributes, key) > 0) {
      labels.attributes.set_text(key, text);
    } else {
      fail("a field has no label `{}`\nnote: it has {}", key,
           fmt::join(kDescriptiveAttributes, ", "));
    }
  }
  for (auto& [axis, stated] : of_axis) label_axis(labels, field, axis, std::move(stated));
  // What the host has stated must not be inherited anew.
  labels.own.reset();
  return std::make_shared<Labels>(std::move(labels));
}

}  // namespace fencil

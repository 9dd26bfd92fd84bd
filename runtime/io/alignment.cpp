// Puts one field in the order of the others, or refuses fields that lie on different points.
#include <algorithm>

#include "frontend/support/error.hpp"
#include "frontend/support/source.hpp"
#include "runtime/io/labels.hpp"

namespace fencil {
namespace {

std::string text_of(const Coordinate& coordinate) {
  const std::vector<double> values = to_doubles(coordinate.values);
  const Attributes& attributes = coordinate.variable.attributes;
  std::string units = attributes.text("units");
  if (attributes.contains("calendar")) units += fmt::format(" ({})", attributes.text("calendar"));
  if (values.empty())
    return fmt::format("`{}` in {} is empty", coordinate.variable.name, coordinate.file);
  return fmt::format("`{}` in {} runs from {:g} to {:g}{}{}", coordinate.variable.name,
                     coordinate.file, values.front(), values.back(), units.empty() ? "" : " ",
                     units);
}

[[noreturn]] void refuse_together(const Labelled& first, const Coordinate& a,
                                  const Labelled& second, const Coordinate& b, const char* problem,
                                  const char* remedy) {
  fail("`{}` and `{}` {} along {}: {}, and {}\nnote: {}", first.name, second.name, problem,
       join(a.axes, " and "), text_of(a), text_of(b), remedy);
}

void check_projections(const Labelled& first, const Labelled& second) {
  const Labels& a = *first.array.labels;
  const Labels& b = *second.array.labels;
  const auto is_shared = [&](const std::string& axis) {
    return std::ranges::count(second.array.dimensions, axis) > 0 &&
           (a.is_horizontal(axis) || b.is_horizontal(axis));
  };
  if (a.grid_mapping && b.grid_mapping && std::ranges::any_of(first.array.dimensions, is_shared) &&
      are_other_projections(a.grid_mapping->attributes, b.grid_mapping->attributes))
    fail(
        "`{}` and `{}` are in different projections, by their grid mappings `{}` and `{}`\nnote: "
        "remap one to the grid of the other",
        first.name, second.name, a.grid_mapping->name, b.grid_mapping->name);
}

}  // namespace

LazyArray with_axis_reordered(const LazyArray& array, const std::string& axis, const Order& order) {
  const auto place = [&](const std::vector<std::string>& axes) {
    return static_cast<size_t>(std::ranges::find(axes, axis) - axes.begin());
  };
  LazyArray result = reordered(array, place(array.dimensions), order);
  if (!array.labels || order.empty()) return result;
  Labels labels = *array.labels;
  for (std::shared_ptr<const Coordinate>& coordinate : labels.coordinates) {
    if (place(coordinate->axes) == coordinate->axes.size()) continue;
    Coordinate moved = *coordinate;
    moved.values = reordered(moved.values, place(moved.axes), order).whole();
    coordinate = std::make_shared<Coordinate>(std::move(moved));
  }
  result.labels = std::make_shared<Labels>(std::move(labels));
  return result;
}

LazyArray aligned(Labelled field, std::span<const Labelled> others,
                  const std::function<bool(const std::string& axis)>& may_reorder) {
  if (!field.array.labels) return field.array;
  constexpr const char* kRemedy =
      "put both on the same points; if they are staggered on purpose, give their coordinates "
      "different names";
  std::set<std::string> settled;
  for (const Labelled& other : others) {
    if (!other.array.labels) continue;
    check_projections(other, field);
    // The coordinates that can give an order come first.
    std::vector<std::shared_ptr<const Coordinate>> offered = other.array.labels->coordinates;
    std::ranges::sort(offered, {},
                      [](const auto& each) { return std::pair(each->axes.size(), each->kind); });
    for (const auto& theirs : offered) {
      const Coordinate* own = counterpart(*theirs, *other.array.labels, *field.array.labels);
      if (!own) continue;
      const Agreement agreement = compare(*theirs, *own);
      if (agreement.kind == Agreement::Kind::Conflict)
        refuse_together(other, *theirs, field, *own, "lie at different points", kRemedy);
      if (agreement.kind == Agreement::Kind::Apart) continue;
      // No later field may move an axis along which a plane of coordinates has agreed.
      for (const Coordinate* each : {own, theirs.get()}) {
        if (each->axes.size() == 2) settled.insert(each->axes.begin(), each->axes.end());
      }
      const std::string axis = own->axes[0];
      const bool is_first =
          own->gives_order() && theirs->gives_order() && settled.insert(axis).second;
      if (agreement.order.empty()) continue;
      if (!is_first || !may_reorder(axis)) {
        refuse_together(other, *theirs, field, *own, "are in different orders",
                        "save both in the order that the program expects");
      }
      field.array = with_axis_reordered(field.array, axis, agreement.order);
    }
  }
  return field.array;
}

}  // namespace fencil

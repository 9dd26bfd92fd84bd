// Compares the coordinates of fields, and puts one field in the order of the others.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "frontend/support/error.hpp"
#include "runtime/io/labels.hpp"
#include "runtime/io/names.hpp"

namespace fencil {
namespace {

/// A coordinate's values, in a form that does not depend on how a file has chosen to state them.
struct Measured {
  std::vector<double> values;
  /// The units, which are empty if the file states none.
  std::string units;
  /// Values this close are the same: another file may hold them as float32.
  double tolerance = 0;
  bool is_longitude = false;

  double gap(double a, double b) const { return is_longitude ? std::remainder(b - a, 360) : b - a; }
  bool is_close(double a, double b) const {
    return std::abs(gap(a, b)) <= tolerance || (std::isnan(a) && std::isnan(b));
  }
  /// 1 if the values rise, -1 if they fall, and 0 if there are too few to tell.
  int direction() const { return values.size() < 2 ? 0 : gap(values[0], values[1]) > 0 ? 1 : -1; }
};

std::pair<std::string, double> in_common_units(const std::string& text) {
  const std::string units = lowercase(text);
  if (const std::optional<double> metres = metres_per(text)) return {"m", *metres};
  if (units.starts_with("deg")) return {"degree", 1};
  if (units.starts_with("rad")) return {"degree", 180 / std::numbers::pi};
  if (units == "hpa" || units.starts_with("mb") || units.starts_with("millibar"))
    return {"pa", 100};
  if (units == "kpa") return {"pa", 1000};
  if (units == "1" || units.starts_with("level") || units == "-") return {"", 1};
  // Programs spell a midnight in many ways.
  std::string brief = units;
  for (const std::string_view end : {" utc", "z", ".0", ":00", ":00", " 00", "t00"}) {
    if (brief.ends_with(end)) brief.resize(brief.size() - end.size());
  }
  return {brief, 1};
}

/// Returns the values of both coordinates, in the same units where that is possible.
std::pair<Measured, Measured> measure(const Coordinate& a, const Coordinate& b) {
  const Attributes& first = a.variable.attributes;
  const Attributes& second = b.variable.attributes;
  const bool have_units = !in_common_units(first.text("units")).first.empty() &&
                          !in_common_units(second.text("units")).first.empty();
  const bool is_upside_down = first.contains("positive") && second.contains("positive") &&
                              first.keyword("positive") != second.keyword("positive");
  std::array<Measured, 2> both;
  double largest = 0;
  double finest = HUGE_VAL;
  for (size_t n = 0; n < 2; ++n) {
    const Attributes& attributes = n == 0 ? first : second;
    auto [units, scale] = have_units ? in_common_units(attributes.text("units"))
                                     : std::pair<std::string, double>("", 1);
    both[n] = {.values = to_doubles((n == 0 ? a : b).values),
               .units = units,
               .is_longitude = units == "degree" && role_of(first) == AxisRole::X};
    if (n == 1 && is_upside_down) scale = -scale;
    std::vector<double>& values = both[n].values;
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] *= scale;
      largest = std::fmax(largest, std::abs(values[i]));
      if (i > 0 && a.axes.size() == 1)
        finest = std::fmin(finest, std::abs(values[i] - values[i - 1]));
    }
  }
  both[0].tolerance = both[1].tolerance = std::min(1e-6 * largest, finest / 4);
  return {both[0], both[1]};
}

/// The positions of the values, from the least to the greatest.
Order ranking(const Measured& coordinate) {
  Order positions(coordinate.values.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, {}, [&](int64_t i) {
    const double value = coordinate.values[i] + coordinate.tolerance;
    if (!std::isfinite(value)) return HUGE_VAL;
    return coordinate.is_longitude ? value - 360 * std::floor(value / 360) : value;
  });
  return positions;
}

/// Returns the position in `b` of each value of `a`, or an empty order unless each occurs there
/// once.
Order permutation(const Measured& a, const Measured& b) {
  if (a.values.size() != b.values.size()) return {};
  const Order from = ranking(a);
  const Order to = ranking(b);
  Order order(from.size());
  for (size_t n = 0; n < from.size(); ++n) {
    if (!a.is_close(a.values[from[n]], b.values[to[n]]) ||
        (n > 0 && a.is_close(a.values[from[n]], a.values[from[n - 1]])))
      return {};
    order[from[n]] = to[n];
  }
  return order;
}

/// Returns the reversed order if `b` is `a` backwards, and otherwise an empty one. permutation()
/// misses this case where a global grid repeats its first longitude at its end.
Order reversal(const Measured& a, const Measured& b) {
  const auto is_close = [&](double x, double y) { return a.is_close(x, y); };
  if (!std::equal(a.values.begin(), a.values.end(), b.values.rbegin(), b.values.rend(), is_close))
    return {};
  Order order(a.values.size());
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

/// Whether the points of `b` lie between those of `a`, as the faces of cells do between the
/// centers.
bool is_staggered(const Measured& a, const Measured& b) {
  const int64_t count = std::min(std::ssize(a.values), std::ssize(b.values));
  if (count < 2 || a.direction() != b.direction()) return false;
  const auto leads = [&](const Measured& first, const Measured& second) {
    for (int64_t i = 0; i < count; ++i) {
      const bool has_next = i + 1 < std::ssize(first.values);
      if (a.direction() * a.gap(first.values[i], second.values[i]) < -a.tolerance ||
          (has_next && a.direction() * a.gap(second.values[i], first.values[i + 1]) <= a.tolerance))
        return false;
    }
    return true;
  };
  return leads(a, b) || leads(b, a);
}

bool have_one_name(const Coordinate& a, const Coordinate& b) {
  const auto brief = [](const Coordinate& coordinate) {
    const std::string name = lowercase(coordinate.variable.name);
    return name == "latitude" || name == "longitude" ? name.substr(0, 3) : name;
  };
  return brief(a) == brief(b);
}

/// Whether the shorter coordinate's values occur in a row somewhere in the longer one.
bool is_shifted_part(const Measured& a, const Measured& b) {
  const auto is_close = [&](double x, double y) { return a.is_close(x, y); };
  const auto& [shorter, longer] =
      a.values.size() < b.values.size() ? std::tie(a, b) : std::tie(b, a);
  return shorter.values.size() > 1 &&
         !std::ranges::search(longer.values, shorter.values, is_close).empty();
}

std::string text_of(const Coordinate& coordinate) {
  const std::vector<double> values = to_doubles(coordinate.values);
  const std::string units = coordinate.variable.attributes.text("units");
  return fmt::format("`{}` in {} runs from {:g} to {:g}{}{}", coordinate.variable.name,
                     coordinate.file, values.front(), values.back(), units.empty() ? "" : " ",
                     units);
}

LazyArray with_axis_reordered(const LazyArray& array, const std::string& axis, const Order& order) {
  const auto place = [&](const std::vector<std::string>& axes) {
    return static_cast<size_t>(std::ranges::find(axes, axis) - axes.begin());
  };
  Labels labels = *array.labels;
  for (std::shared_ptr<const Coordinate>& coordinate : labels.coordinates) {
    if (place(coordinate->axes) == coordinate->axes.size()) continue;
    Coordinate moved = *coordinate;
    moved.values = reordered(moved.values, place(moved.axes), order).whole();
    coordinate = std::make_shared<Coordinate>(std::move(moved));
  }
  LazyArray result = reordered(array, place(array.dimensions), order);
  result.labels = std::make_shared<Labels>(std::move(labels));
  return result;
}

/// Whether two auxiliary coordinates have different values. Those with different axes or shapes are
/// not compared, and count as equal.
bool differ(const Coordinate& a, Coordinate b) {
  if (a.axes != b.axes && b.axes.size() == 2) {
    std::ranges::reverse(b.axes);
    b.values = transposed(b.values, {1, 0});
  }
  if (a.axes != b.axes || a.values.shape != b.values.shape) return false;
  const auto measured = measure(a, b);
  return !std::ranges::equal(measured.first.values, measured.second.values,
                             [&](double x, double y) { return measured.first.is_close(x, y); });
}

[[noreturn]] void refuse_together(const Labelled& first, const Coordinate& a,
                                  const Labelled& second, const Coordinate& b, const char* problem,
                                  const char* remedy) {
  fail("`{}` and `{}` {} along {}: {}, and {}\nnote: {}", first.name, second.name, problem,
       a.axes[0], text_of(a), text_of(b), remedy);
}

}  // namespace

Agreement compare(const Coordinate& reference, const Coordinate& other) {
  using Kind = Agreement::Kind;
  if (&reference == &other) return {};
  const auto [a, b] = measure(reference, other);
  if (a.units == b.units) {
    // Entries with the same index have to be the same.
    bool is_same = true;
    const int64_t shift = reference.first[0] - other.first[0];
    for (int64_t i = std::max<int64_t>(0, -shift);
         i < std::ssize(a.values) && i + shift < std::ssize(b.values); ++i)
      is_same = is_same && a.is_close(a.values[i], b.values[i + shift]);
    if (is_same) return {};
    for (const auto find : {permutation, reversal}) {
      if (Order order = find(a, b); !order.empty()) return {Kind::Same, std::move(order)};
    }
  }
  if (reference.kind == Coordinate::Kind::Indices || other.kind == Coordinate::Kind::Indices ||
      a.values.empty() || b.values.empty())
    return {Kind::Apart};
  const bool have_one_extent = a.values.size() == b.values.size();
  if (a.units != b.units) return {have_one_extent ? Kind::Conflict : Kind::Apart};
  // A field with one level, such as the temperature at 2 m, says nothing about the others.
  if (!have_one_extent && std::min(a.values.size(), b.values.size()) == 1) return {Kind::Apart};
  if (have_one_name(reference, other))
    return {!have_one_extent && is_staggered(a, b) ? Kind::Apart : Kind::Conflict};
  if (is_staggered(a, b)) return {Kind::Apart};
  // The remaining case is levels of another kind, such as those of the soil beside those of the
  // air.
  const bool is_other_kind =
      !have_one_extent && !is_shifted_part(a, b) &&
      role_of(reference.variable.attributes) < AxisRole::Y &&
      (a.direction() == b.direction() || std::abs(std::ssize(a.values) - std::ssize(b.values)) > 1);
  return {is_other_kind ? Kind::Apart : Kind::Conflict};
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
    for (const std::string& axis : std::vector(field.array.dimensions)) {
      const Coordinate* theirs = other.array.labels->along(axis);
      const Coordinate* own = field.array.labels->along(axis);
      if (!theirs || !own) continue;
      const Agreement agreement = compare(*theirs, *own);
      if (agreement.kind == Agreement::Kind::Conflict)
        refuse_together(other, *theirs, field, *own, "lie at different points", kRemedy);
      if (agreement.kind == Agreement::Kind::Apart) continue;
      const bool is_first = settled.insert(axis).second;
      if (agreement.order.empty()) continue;
      if (!is_first || !may_reorder(axis)) {
        refuse_together(other, *theirs, field, *own, "are in different orders",
                        "save both in the order that the program expects");
      }
      field.array = with_axis_reordered(field.array, axis, agreement.order);
    }
    for (const auto& theirs : other.array.labels->coordinates) {
      for (const auto& own : field.array.labels->coordinates) {
        if (own != theirs && own->kind == Coordinate::Kind::Auxiliary &&
            theirs->kind == own->kind && have_one_name(*own, *theirs) && differ(*theirs, *own))
          refuse_together(other, *theirs, field, *own, "lie at different points", kRemedy);
      }
    }
  }
  return field.array;
}

}  // namespace fencil

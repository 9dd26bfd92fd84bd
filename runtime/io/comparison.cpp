// Decides whether two coordinates, or two projections, describe the same points.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "runtime/io/labels.hpp"
#include "runtime/io/names.hpp"
#include "runtime/io/time_units.hpp"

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
  return {units, 1};
}

bool has_units(const Coordinate& coordinate) {
  return !in_common_units(coordinate.variable.attributes.text("units")).first.empty();
}

/// Returns the values of both coordinates, in the same units where that is possible.
std::pair<Measured, Measured> measure(const Coordinate& a, const Coordinate& b) {
  const Attributes& first = a.variable.attributes;
  const Attributes& second = b.variable.attributes;
  const bool have_units = has_units(a) && has_units(b);
  const std::array times = {time_units(first), time_units(second)};
  const bool is_upside_down = first.contains("positive") && second.contains("positive") &&
                              first.keyword("positive") != second.keyword("positive");
  std::array<Measured, 2> both;
  double error = 0;
  double finest = HUGE_VAL;
  for (size_t n = 0; n < 2; ++n) {
    const Coordinate& coordinate = n == 0 ? a : b;
    const Attributes& attributes = coordinate.variable.attributes;
    auto [units, scale] = have_units ? in_common_units(attributes.text("units"))
                                     : std::pair<std::string, double>("", 1);
    double offset = 0;
    if (times[0] && times[1]) {
      std::tie(units, scale) = std::pair(times[n]->calendar, times[n]->seconds);
      offset = times[n]->epoch - times[0]->epoch;
    } else if (first.contains("calendar") && second.contains("calendar")) {
      units += attributes.keyword("calendar");
    }
    both[n] = {.values = to_doubles(coordinate.values),
               .units = units,
               .is_longitude = units == "degree" && std::max(a.role(), b.role()) == AxisRole::X};
    if (n == 1 && is_upside_down) scale = -scale;
    // A time is large only because its epoch is far away, so it is off by no more than its
    // rounding.
    const double precision = !a.is_time() && !b.is_time()                ? 1e-6
                             : coordinate.values.dtype == DType::Float32 ? 0x1p-23
                                                                         : 1e-14;
    std::vector<double>& values = both[n].values;
    for (size_t i = 0; i < values.size(); ++i) {
      error = std::fmax(error, precision * std::abs(values[i] * scale));
      values[i] = values[i] * scale + offset;
      if (i > 0 && coordinate.is_of_dimension())
        finest = std::fmin(finest, std::abs(values[i] - values[i - 1]));
    }
  }
  both[0].tolerance = both[1].tolerance = std::min(error, finest / 4);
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
  if (count < 2 || std::max(std::ssize(a.values), std::ssize(b.values)) > count + 1 ||
      a.direction() != b.direction())
    return false;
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

/// What a coordinate measures, as a standard name. It is empty if the attributes do not tell.
std::string quantity_of(const Coordinate& coordinate) {
  const Attributes& attributes = coordinate.variable.attributes;
  if (attributes.contains("standard_name")) return attributes.keyword("standard_name");
  // Only the units count, since the `axis` of a rotated grid is X or Y too.
  Attributes units;
  units.set_text("units", attributes.text("units"));
  const AxisRole role = role_of(units);
  return role == AxisRole::X ? "longitude" : role == AxisRole::Y ? "latitude" : "";
}

/// Whether two lists of levels with different lengths are of different kinds, as those of the soil
/// and of the air are.
bool are_other_levels(const Coordinate& first, const Measured& a, const Coordinate& second,
                      const Measured& b) {
  if (a.units != b.units) return true;
  const std::vector<double>& shorter = (a.values.size() < b.values.size() ? a : b).values;
  const std::vector<double>& longer = (a.values.size() < b.values.size() ? b : a).values;
  const bool is_selection = std::ranges::all_of(shorter, [&](double x) {
    return std::ranges::any_of(longer, [&](double y) { return a.is_close(x, y); });
  });
  const bool are_opposite_halves =
      longer.size() == shorter.size() + 1 && a.direction() != b.direction();
  if (have_one_name(first, second) || is_selection) return false;
  if (has_units(first) != has_units(second)) return !are_opposite_halves;
  const std::array kinds = {quantity_of(first), quantity_of(second)};
  if (!kinds[0].empty() && !kinds[1].empty() && kinds[0] != kinds[1]) return !are_opposite_halves;
  return a.units != "pa" && (std::ranges::max(a.values) < std::ranges::min(b.values) ||
                             std::ranges::max(b.values) < std::ranges::min(a.values));
}

/// Compares a coordinate that has two axes with one that has the same axes, or one of them.
Agreement::Kind compare_planes(const Coordinate& wide, const Coordinate& other) {
  const std::pair<Measured, Measured> measured = measure(wide, other);
  const Measured& a = measured.first;
  const Measured& b = measured.second;
  if (a.units != b.units) return Agreement::Kind::Conflict;
  struct MeanGap {
    double sum = 0;
    double count = 0;
    void add(double gap) {
      if (std::isnan(gap)) return;
      sum += std::abs(gap);
      ++count;
    }
    double value() const { return sum / count; }
  };
  MeanGap between;
  std::array<MeanGap, 2> steps;
  bool is_same = true;
  const int64_t columns = wide.values.shape[1];
  const int their_first = other.axes[0] == wide.axes[0] ? 0 : 1;
  for (int64_t n = 0; n < std::ssize(a.values); ++n) {
    const std::array index = {n / columns, n % columns};
    if (index[0] > 0) steps[0].add(a.gap(a.values[n - columns], a.values[n]));
    if (index[1] > 0) steps[1].add(a.gap(a.values[n - 1], a.values[n]));
    int64_t at = 0;
    for (size_t d = 0; d < other.axes.size() && at >= 0; ++d) {
      const size_t own = (their_first + d) % 2;
      const int64_t i = index[own] + wide.first[own] - other.first[d];
      at = i >= 0 && i < other.values.shape[d] ? at * other.values.shape[d] + i : -1;
    }
    if (at < 0) continue;
    is_same = is_same && a.is_close(a.values[n], b.values[at]);
    between.add(a.gap(a.values[n], b.values[at]));
  }
  if (is_same) return Agreement::Kind::Same;
  // Staggered points are half a cell apart, and those of a shifted window at least a whole one.
  // Means are compared, since real grids have folds and leave out their land.
  const bool are_half_levels = wide.role() == AxisRole::Z && !have_one_name(wide, other);
  const bool is_within_cell =
      (wide.role() >= AxisRole::Y || are_half_levels) &&
      between.value() <= 0.75 * std::fmax(steps[0].value(), steps[1].value());
  return is_within_cell ? Agreement::Kind::Apart : Agreement::Kind::Conflict;
}

}  // namespace

Agreement compare(const Coordinate& reference, const Coordinate& other) {
  using Kind = Agreement::Kind;
  if (&reference == &other) return {};
  if (reference.axes.size() == 2) return {compare_planes(reference, other)};
  if (other.axes.size() == 2) return {compare_planes(other, reference)};
  const auto [lesser, role] = std::minmax({reference.role(), other.role()});
  const bool is_empty = reference.values.size() == 0 || other.values.size() == 0;
  if (lesser != AxisRole::None && lesser != role) return {is_empty ? Kind::Apart : Kind::Conflict};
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
  const bool have_one_extent = a.values.size() == b.values.size();
  const bool may_be_levels = role < AxisRole::Y && !reference.is_time() && !other.is_time();
  // A field with one level, such as the temperature at 2 m, says nothing about the others.
  const bool is_one_level =
      may_be_levels && !have_one_extent && std::min(a.values.size(), b.values.size()) == 1;
  if (is_empty || is_one_level) return {Kind::Apart};
  if (reference.kind == Coordinate::Kind::Indices || other.kind == Coordinate::Kind::Indices) {
    // Indices say nothing against true coordinates, but do against a selection from themselves.
    const bool is_selection = have_one_name(reference, other) &&
                              std::ranges::all_of(std::array{&reference, &other}, [](auto* each) {
                                return looks_like_indices(each->variable);
                              });
    return {is_selection ? Kind::Conflict : Kind::Apart};
  }
  const bool is_meant =
      (a.units == b.units && is_staggered(a, b) &&
       !(have_one_extent && have_one_name(reference, other))) ||
      (may_be_levels && !have_one_extent && are_other_levels(reference, a, other, b));
  return {is_meant ? Kind::Apart : Kind::Conflict};
}

const Coordinate* counterpart(const Coordinate& coordinate, const Labels& home,
                              const Labels& other) {
  if (coordinate.kind == Coordinate::Kind::Bounds) return nullptr;
  const Coordinate* along =
      coordinate.is_of_dimension() ? other.along(coordinate.axes[0]) : nullptr;
  if (coordinate.kind == Coordinate::Kind::Indices ||
      (along && along->kind == Coordinate::Kind::OfDimension))
    return along;
  const Coordinate* alike = along;
  for (const auto& candidate : other.coordinates) {
    std::set<std::string> axes(coordinate.axes.begin(), coordinate.axes.end());
    axes.insert(candidate->axes.begin(), candidate->axes.end());
    if (!candidate->gives_points() ||
        axes.size() > std::max(coordinate.axes.size(), candidate->axes.size()))
      continue;
    if (have_one_name(coordinate, *candidate)) return candidate.get();
    const bool has_namesake = std::ranges::any_of(
        home.coordinates, [&](const auto& own) { return have_one_name(*own, *candidate); });
    if (!has_namesake && !quantity_of(coordinate).empty() &&
        quantity_of(coordinate) == quantity_of(*candidate))
      alike = candidate.get();
  }
  return alike;
}

bool are_other_projections(const Attributes& a, const Attributes& b) {
  for (const auto& entry : a.values) {
    const std::vector<long double> own = a.exact_numbers(entry.first);
    const std::vector<long double> theirs = b.exact_numbers(entry.first);
    const auto is_close = [](long double x, long double y) {
      return !(std::abs(x - y) > 1e-6 * std::abs(x));
    };
    // GDAL's GeoTransform places the window, and is no part of the projection.
    if (!own.empty() && !theirs.empty() && entry.first != "GeoTransform" &&
        !std::ranges::equal(own, theirs, is_close))
      return true;
  }
  // A long text has many spellings, so it counts only if there is nothing shorter.
  for (const char* name : {"grid_mapping_name", "epsg_code", "proj4", "crs_wkt", "spatial_ref"}) {
    if (a.contains(name) && b.contains(name)) return a.words(name) != b.words(name);
  }
  return false;
}

}  // namespace fencil

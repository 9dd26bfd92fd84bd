#include "runtime/mesh/geometry.hpp"

#include <algorithm>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/memory_limit.hpp"
#include "runtime/mesh/mesh.hpp"
#include "runtime/mesh/rows.hpp"

namespace fencil {
namespace {

Vec3 mean_of(const Surface& surface, const std::vector<Vec3>& corners) {
  Vec3 sum;
  for (const Vec3 corner : corners) sum = sum + surface.step(corners[0], corner);
  return surface.project(corners[0] + (1.0 / corners.size()) * sum);
}

bool is_clockwise(const Surface& surface, const std::vector<Vec3>& corners) {
  Vec3 area;
  for (size_t i = 2; i < corners.size(); ++i) {
    area = area +
           cross(surface.step(corners[0], corners[i - 1]), surface.step(corners[0], corners[i]));
  }
  return dot(area, surface.up(corners[0])) < 0;
}

/// Returns a value that grows with the angle of (x, y), like atan2 but faster. The value is never
/// NaN, so it can be sorted.
double bearing(double x, double y) {
  const double share = x / (std::abs(x) + std::abs(y));
  return std::isnan(share) ? 0 : y < 0 ? share - 1 : 1 - share;
}

void sort_around(const Surface& surface, Vec3 center, std::vector<Vec3>& corners) {
  const Vec3 east = surface.east(center);
  const Vec3 north = surface.north(center);
  std::ranges::sort(corners, {}, [&](Vec3 corner) {
    const Vec3 step = surface.step(center, corner);
    return bearing(dot(step, east), dot(step, north));
  });
}

}  // namespace

Geometry::Geometry(const Mesh& mesh, Placement placement)
    : mesh_(mesh), placement_(std::move(placement)) {
  std::ranges::transform(kBaseConnectivities, tables_.begin(), [&](const BaseConnectivity& each) {
    return mesh.implied_table(each.name);
  });
  double elements = 0;
  for (const Location location : kLocations) elements += static_cast<double>(mesh.count(location));
  require_memory(sizeof(Vec3) * elements, "the geometry of " + mesh.name());
  for (const Location location : {Location::Cell, Location::Edge}) {
    if (!places(location) || !points(location).empty()) continue;
    std::vector<Vec3>& all = placement_.points[location];
    all.resize(mesh.count(location));
    for (int64_t n = 0; n < std::ssize(all); ++n) all[n] = compute_point(location, n);
  }
}

Geometry::Geometry(const Mesh& mesh, const Generator& generator)
    : mesh_(mesh),
      generator_(&generator),
      vertex_places_(generator),
      placement_{.surface = generator.shape().surface} {}

const std::vector<Vec3>& Geometry::points(Location location) const {
  expect(!generator_, "only the geometry of a whole mesh has all points");
  if (!places(location)) throw Error(mesh_.parts().unusable.at("E2V"));
  return placement_.points[location];
}

int Geometry::width(BaseTable table) const {
  if (generator_) return Generator::width(table);
  const Table* stored = tables_[static_cast<size_t>(table)];
  return stored ? stored->width : 0;
}

void Geometry::append_points(BaseTable table, int64_t element, std::vector<Vec3>& corners) const {
  for (const int32_t neighbor : row(table, element)) {
    if (neighbor >= 0) corners.push_back(point(connectivity_of(table).target, neighbor));
  }
}

Vec3 Geometry::compute_point(Location location, int64_t element) const {
  const auto vertex = [&](int32_t n) { return point(Location::Vertex, n); };
  if (location == Location::Vertex) return (*vertex_places_)(static_cast<int32_t>(element));
  if (location == Location::Edge) {
    if (!places(location)) throw Error(mesh_.parts().unusable.at("E2V"));
    const auto [a, b] = first_present<2>(row(BaseTable::E2V, element));
    return surface().project(vertex(a) + 0.5 * surface().step(vertex(a), vertex(b)));
  }
  if (const AnyRow corners = row(BaseTable::C2V, element); present_count(corners) == 3) {
    const auto [a, b, c] = first_present<3>(corners);
    return surface().circumcenter(vertex(a), vertex(b), vertex(c));
  }
  std::vector<Vec3> corners;
  append_points(BaseTable::C2V, element, corners);
  return mean_of(surface(), corners);
}

int Geometry::corner_count(Location location) const {
  if (location == Location::Vertex) {
    const int cells = width(BaseTable::V2C);
    return std::max({3, cells, width(BaseTable::V2E) > 0 ? width(BaseTable::V2E) : cells + 1});
  }
  return location == Location::Cell ? width(BaseTable::C2V) : 4;
}

/// The middles of the vertex's edges that do not have two cells.
std::vector<Vec3> Geometry::rim_at(int64_t vertex) const {
  std::vector<Vec3> middles;
  if (width(BaseTable::V2E) > 0 && width(BaseTable::E2C) > 0) {
    for (const int32_t edge : row(BaseTable::V2E, vertex)) {
      if (edge >= 0 && present_count(row(BaseTable::E2C, edge)) < 2)
        middles.push_back(point(Location::Edge, edge));
    }
    return middles;
  }
  std::vector<int32_t> ends;
  for (const int32_t cell : row(BaseTable::V2C, vertex)) {
    const AnyRow corners = cell < 0 ? AnyRow() : row(BaseTable::C2V, cell);
    for (size_t slot = 0; slot < corners.size(); ++slot) {
      if (corners[slot] == vertex) ends.push_back(next_present(corners, slot));
      if (corners[slot] >= 0 && next_present(corners, slot) == vertex)
        ends.push_back(corners[slot]);
    }
  }
  for (const int32_t end : ends) {
    if (std::ranges::count(ends, end) != 1) continue;
    middles.push_back(
        mean_of(surface(), {point(Location::Vertex, vertex), point(Location::Vertex, end)}));
  }
  return middles;
}

void Geometry::outline_vertex(int64_t vertex, std::vector<Vec3>& corners) const {
  const Vec3 own = point(Location::Vertex, vertex);
  append_points(BaseTable::V2C, vertex, corners);
  const std::vector<Vec3> rim = rim_at(vertex);
  const bool on_rim = !rim.empty() || corners.empty();
  if (on_rim) {
    corners.push_back(own);
    corners.insert(corners.end(), rim.begin(), rim.end());
    corners.resize(std::min<size_t>(corners.size(), corner_count(Location::Vertex)));
  }
  sort_around(surface(), on_rim ? mean_of(surface(), corners) : own, corners);
}

void Geometry::outline(Location location, int64_t element, std::vector<Vec3>& corners) const {
  corners.clear();
  if (!places(location)) throw Error(mesh_.parts().unusable.at("E2V"));
  if (location == Location::Vertex) {
    outline_vertex(element, corners);
  } else {
    if (location == Location::Cell) {
      append_points(BaseTable::C2V, element, corners);
    } else {
      const auto ends = first_present<2>(row(BaseTable::E2V, element));
      const auto cells = first_present<2>(row(BaseTable::E2C, element));
      for (size_t i = 0; i < 2; ++i) {
        corners.push_back(point(Location::Vertex, ends[i]));
        if (cells[i] >= 0) corners.push_back(point(Location::Cell, cells[i]));
      }
    }
    if (is_clockwise(surface(), corners)) std::reverse(corners.begin() + 1, corners.end());
  }
  const Vec3 last = corners.back();
  corners.resize(corner_count(location), last);
}

double Geometry::component(Vec3 point, int axis, bool angular) const {
  if (!angular) return axis == 0 ? point.x : point.y;
  return axis == 0 ? surface().longitude(point) : surface().latitude(point);
}

Array Geometry::coordinate(Location location, int axis, bool angular, const Part& part) const {
  Array result = Array::zeros(DType::Float64, part.shape);
  auto* out = result.data<double>();
  std::vector<Vec3> corners;
  for (int64_t element = part.start[0]; element < part.start[0] + part.shape[0]; ++element) {
    if (part.shape.size() == 1) {
      *out++ = component(point(location, element), axis, angular);
      continue;
    }
    outline(location, element, corners);
    // An outline that crosses a period stays in one piece, beside its element.
    const Vec3 center = surface().periodic ? point(location, element) : Vec3();
    for (const Vec3 corner : std::span(corners).subspan(part.start[1], part.shape[1])) {
      *out++ = component(surface().periodic ? center + surface().step(center, corner) : corner,
                         axis, angular);
    }
  }
  return result;
}

}  // namespace fencil

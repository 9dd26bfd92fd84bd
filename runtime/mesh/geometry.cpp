#include "runtime/mesh/geometry.hpp"

#include <algorithm>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/memory_limit.hpp"
#include "runtime/mesh/mesh.hpp"
#include "runtime/mesh/rows.hpp"

namespace fencil {
namespace {

void append_points(Row row, const std::vector<Vec3>& points, std::vector<Vec3>& corners) {
  for (const int32_t element : row) {
    if (element >= 0) corners.push_back(points[element]);
  }
}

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
    : mesh_(mesh),
      c2v_(*mesh.implied_table("C2V")),
      v2c_(*mesh.implied_table("V2C")),
      e2v_(mesh.implied_table("E2V")),
      e2c_(mesh.implied_table("E2C")),
      v2e_(mesh.implied_table("V2E")),
      placement_(std::move(placement)) {
  require_memory(
      static_cast<double>(sizeof(Vec3)) * (c2v_.rows() + mesh.count(Location::Edge) + v2c_.rows()),
      "the geometry of " + mesh.name());
  if (points(Location::Cell).empty()) place_cells();
  if (places(Location::Edge) && points(Location::Edge).empty()) place_edges();
}

const std::vector<Vec3>& Geometry::points(Location location) const {
  if (!places(location)) throw Error(mesh_.parts().unusable.at("E2V"));
  return placement_.points[location];
}

void Geometry::place_cells() {
  std::vector<Vec3>& centers = placement_.points[Location::Cell];
  centers.resize(c2v_.rows());
  std::vector<Vec3> corners;
  for (size_t cell = 0; cell < centers.size(); ++cell) {
    corners.clear();
    append_points(c2v_.row(cell), points(Location::Vertex), corners);
    centers[cell] = corners.size() == 3 ? surface().circumcenter(corners[0], corners[1], corners[2])
                                        : mean_of(surface(), corners);
  }
}

void Geometry::place_edges() {
  const std::vector<Vec3>& vertices = points(Location::Vertex);
  std::vector<Vec3>& midpoints = placement_.points[Location::Edge];
  midpoints.resize(e2v_->rows());
  for (size_t edge = 0; edge < midpoints.size(); ++edge) {
    const auto [a, b] = first_present<2>(e2v_->row(edge));
    midpoints[edge] =
        surface().project(vertices[a] + 0.5 * surface().step(vertices[a], vertices[b]));
  }
}

int Geometry::corner_count(Location location) const {
  if (location == Location::Vertex)
    return std::max({3, v2c_.width, v2e_ ? v2e_->width : v2c_.width + 1});
  return location == Location::Cell ? c2v_.width : 4;
}

/// The middles of the vertex's edges that do not have two cells.
std::vector<Vec3> Geometry::rim_at(int64_t vertex) const {
  std::vector<Vec3> middles;
  if (v2e_ && e2c_) {
    for (const int32_t edge : v2e_->row(vertex)) {
      if (edge >= 0 && present_count(e2c_->row(edge)) < 2)
        middles.push_back(points(Location::Edge)[edge]);
    }
    return middles;
  }
  std::vector<int32_t> ends;
  for (const int32_t cell : v2c_.row(vertex)) {
    const Row row = cell < 0 ? Row() : c2v_.row(cell);
    for (size_t slot = 0; slot < row.size(); ++slot) {
      if (row[slot] == vertex) ends.push_back(next_present(row, slot));
      if (row[slot] >= 0 && next_present(row, slot) == vertex) ends.push_back(row[slot]);
    }
  }
  const std::vector<Vec3>& vertices = points(Location::Vertex);
  for (const int32_t end : ends) {
    if (std::ranges::count(ends, end) == 1)
      middles.push_back(mean_of(surface(), {vertices[vertex], vertices[end]}));
  }
  return middles;
}

void Geometry::outline_vertex(int64_t vertex, std::vector<Vec3>& corners) const {
  const Vec3 own = points(Location::Vertex)[vertex];
  append_points(v2c_.row(vertex), points(Location::Cell), corners);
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
      append_points(c2v_.row(element), points(Location::Vertex), corners);
    } else {
      const auto ends = first_present<2>(e2v_->row(element));
      const auto cells = first_present<2>(e2c_ ? e2c_->row(element) : Row());
      for (size_t i = 0; i < 2; ++i) {
        corners.push_back(points(Location::Vertex)[ends[i]]);
        if (cells[i] >= 0) corners.push_back(points(Location::Cell)[cells[i]]);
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

Array Geometry::coordinate(Location location, int axis, bool angular) const {
  Array result = Array::zeros(DType::Float64, {std::ssize(points(location))});
  std::ranges::transform(points(location), result.data<double>(),
                         [&](Vec3 point) { return component(point, axis, angular); });
  return result;
}

Array Geometry::corner_coordinate(Location location, int axis, bool angular) const {
  const std::vector<Vec3>& centers = points(location);
  Array result = Array::zeros(DType::Float64, {std::ssize(centers), corner_count(location)});
  auto* out = result.data<double>();
  std::vector<Vec3> corners;
  for (size_t element = 0; element < centers.size(); ++element) {
    outline(location, element, corners);
    for (const Vec3 corner : corners) {
      // An outline that crosses a period stays in one piece, beside its element.
      const Vec3 center = centers[element];
      *out++ = component(surface().periodic ? center + surface().step(center, corner) : corner,
                         axis, angular);
    }
  }
  return result;
}

}  // namespace fencil

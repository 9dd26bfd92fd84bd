#include <algorithm>
#include <iterator>
#include <type_traits>
#include <utility>

#include "runtime/mesh/geometry.hpp"
#include "runtime/mesh/icon_variables.hpp"
#include "runtime/mesh/rows.hpp"

namespace fencil {
namespace {

/// The measures of single elements. The normal of an edge points from its first cell to its
/// second, and its tangent is the normal turned clockwise.
class Measures {
 public:
  explicit Measures(const Geometry& geometry) : geometry_(geometry), surface_(geometry.surface()) {}

  double cell_area(int64_t cell) const {
    const AnyRow v = geometry_.row(BaseTable::C2V, cell);
    return std::abs(surface_.signed_area(position(v[0]), position(v[1]), position(v[2])));
  }

  /// Returns the area of a vertex's dual cell, which ends at the rim. With signed areas, the dual
  /// cells cover the mesh exactly even where a circumcenter lies outside its triangle.
  double dual_area(int64_t vertex) const {
    double area = 0;
    const AnyRow edges = geometry_.row(BaseTable::V2E, vertex);
    for (int slot = 0; slot < std::ssize(edges); ++slot) {
      const int32_t edge = edges[slot];
      if (edge < 0) continue;
      area += edge_orientation(vertex, slot) *
              surface_.signed_area(position(vertex), dual_end(edge, 0), dual_end(edge, 1));
    }
    return area;
  }

  double edge_length(int64_t edge) const { return surface_.distance(end(edge, 0), end(edge, 1)); }
  double dual_edge_length(int64_t edge) const {
    return surface_.distance(dual_end(edge, 0), dual_end(edge, 1));
  }
  double edge_cell_distance(int64_t edge, int slot) const {
    return surface_.distance(middle(edge), dual_end(edge, slot));
  }
  double edge_vert_distance(int64_t edge, int slot) const {
    return surface_.distance(middle(edge), end(edge, slot));
  }

  /// Returns 1 if the tangent runs from the first vertex to the second, which puts the first cell
  /// on the right. Otherwise returns -1.
  int32_t edge_system_orientation(int64_t edge) const {
    const int side = geometry_.row(BaseTable::E2C, edge)[0] >= 0 ? 0 : 1;
    const int32_t cell = geometry_.row(BaseTable::E2C, edge)[side];
    if (cell < 0) return 1;
    const AnyRow corners = geometry_.row(BaseTable::C2V, cell);
    const AnyRow ends = geometry_.row(BaseTable::E2V, edge);
    const int32_t far =
        *std::ranges::find_if(corners, [&](int32_t vertex) { return !holds(ends, vertex); });
    const Vec3 start = end(edge, 0);
    const Vec3 turn =
        cross(surface_.step(start, end(edge, 1)), surface_.step(start, position(far)));
    return (dot(turn, surface_.up(start)) < 0) == (side == 0) ? 1 : -1;
  }

  /// Returns 1 if the edge's normal runs counterclockwise around the vertex, -1 if it runs
  /// clockwise, and 0 for a missing edge.
  int32_t edge_orientation(int64_t vertex, int slot) const {
    const int32_t edge = geometry_.row(BaseTable::V2E, vertex)[slot];
    if (edge < 0) return 0;
    return edge_system_orientation(edge) *
           (geometry_.row(BaseTable::E2V, edge)[0] == vertex ? 1 : -1);
  }

  Vec3 tangent(int64_t edge) const {
    return edge_system_orientation(edge) * normalized(surface_.step(end(edge, 0), end(edge, 1)));
  }
  Vec3 normal(int64_t edge) const { return cross(surface_.up(middle(edge)), tangent(edge)); }
  Vec3 east(int64_t edge) const { return surface_.east(middle(edge)); }
  Vec3 north(int64_t edge) const { return surface_.north(middle(edge)); }

  Vec3 circumcenter(int64_t cell) const { return geometry_.point(Location::Cell, cell); }
  Vec3 middle(int64_t edge) const { return geometry_.point(Location::Edge, edge); }
  Vec3 position(int64_t vertex) const { return geometry_.point(Location::Vertex, vertex); }

 private:
  Vec3 end(int64_t edge, int slot) const {
    return position(geometry_.row(BaseTable::E2V, edge)[slot]);
  }
  /// At the rim, a dual edge ends on its edge.
  Vec3 dual_end(int64_t edge, int slot) const {
    const int32_t cell = geometry_.row(BaseTable::E2C, edge)[slot];
    return cell < 0 ? middle(edge) : circumcenter(cell);
  }

  const Geometry& geometry_;
  const Surface& surface_;
};

std::string prefix_of(Location location) { return {noun_of(location)[0]}; }

class Catalog {
 public:
  Catalog(const Mesh& mesh, std::function<std::shared_ptr<const Geometry>()> geometry)
      : mesh_(mesh), geometry_(std::move(geometry)) {}

  /// Adds a variable with one value for each element. `measure` takes Measures and an element.
  template <typename Measure>
  void add(const std::string& name, Location location, const char* units, Measure measure) {
    add_sparse(name, location, nullptr, 1, units,
               [measure](const Measures& measures, int64_t element, int) {
                 return std::invoke(measure, measures, element);
               });
  }

  /// Like add(), but `measure` takes a slot as well. `slots` names the slots' dimension, and is
  /// null if there is none.
  template <typename Measure>
  void add_sparse(const std::string& name, Location location, const char* slots, int width,
                  const char* units, Measure measure) {
    using T = std::invoke_result_t<Measure, const Measures&, int64_t, int>;
    constexpr DType kType = std::is_integral_v<T> ? DType::Int32 : DType::Float64;
    const int64_t count = mesh_.count(location);
    NetcdfVariable variable{name, kType, {noun_of(location)}, {count}};
    if (slots != nullptr) variable = {name, kType, {slots, noun_of(location)}, {width, count}};
    if (units != nullptr) variable.attributes.set_text("units", units);
    variables_.push_back({variable, [source = geometry_, measure](const Part& part) {
                            const std::shared_ptr<const Geometry> geometry = source();
                            const Measures measures(*geometry);
                            Array array = Array::zeros(kType, part.shape);
                            T* out = array.data<T>();
                            const bool has_slots = part.shape.size() == 2;
                            for (int64_t slot = 0; slot < (has_slots ? part.shape[0] : 1); ++slot) {
                              for (int64_t i = 0; i < part.shape.back(); ++i) {
                                *out++ = std::invoke(
                                    measure, measures, part.start.back() + i,
                                    static_cast<int>(has_slots ? part.start[0] + slot : 0));
                              }
                            }
                            return array;
                          }});
  }

  /// Three variables, named `before` + "x" + `after` and so on.
  void add_vector(const std::string& before, const std::string& after, Location location,
                  Vec3 (Measures::*measure)(int64_t) const) {
    for (const auto& [letter, axis] :
         {std::pair{"x", &Vec3::x}, {"y", &Vec3::y}, {"z", &Vec3::z}}) {
      add(before + letter + after, location, nullptr,
          [measure, axis](const Measures& m, int64_t i) { return (m.*measure)(i).*axis; });
    }
  }

  void add_components(const std::string& kind, Vec3 (Measures::*measure)(int64_t) const) {
    for (const auto& [name, direction] :
         {std::pair{"zonal", &Measures::east}, {"meridional", &Measures::north}}) {
      add(name + ("_normal_" + kind + "_edge"), Location::Edge, nullptr,
          [measure, direction](const Measures& m, int64_t edge) {
            return dot((m.*measure)(edge), (m.*direction)(edge));
          });
    }
  }

  void add_coordinates(Location location, const char* corners, int corner_count) {
    const int64_t count = mesh_.count(location);
    for (int axis = 0; axis < 2; ++axis) {
      const std::string name = prefix_of(location) + (axis == 0 ? "lon" : "lat");
      NetcdfVariable center{name, DType::Float64, {noun_of(location)}, {count}};
      center.attributes.set_text("units", "radian");
      center.attributes.set_text("standard_name", axis == 0 ? "longitude" : "latitude");
      center.attributes.set_text("bounds", name + "_vertices");
      const auto read = [geometry = geometry_, location, axis](const Part& part) {
        return geometry()->coordinate(location, axis, true, part);
      };
      variables_.push_back({center, read});
      variables_.push_back({{name + "_vertices",
                             DType::Float64,
                             {noun_of(location), corners},
                             {count, corner_count}},
                            read});
    }
  }

  std::vector<ComputedVariable> take() { return std::move(variables_); }

 private:
  const Mesh& mesh_;
  std::function<std::shared_ptr<const Geometry>()> geometry_;
  std::vector<ComputedVariable> variables_;
};

/// Sets the attribute `coordinates`, by which CDO finds a variable's grid.
void name_coordinates(NetcdfVariable& variable) {
  const std::optional<Location> location = conventional_location(variable.dimensions.back());
  if (!location || variable.attributes.contains("bounds")) return;
  const std::string prefix = prefix_of(*location);
  variable.attributes.set_text("coordinates", prefix + "lon " + prefix + "lat");
}

}  // namespace

std::vector<ComputedVariable> icon_variables(
    const Mesh& mesh, const std::function<std::shared_ptr<const Geometry>()>& geometry) {
  using enum Location;
  const int degree = mesh.slots("V2E").width;
  Catalog catalog(mesh, geometry);
  catalog.add_coordinates(Cell, "nv", 3);
  catalog.add_coordinates(Edge, "no", 4);
  catalog.add_coordinates(Vertex, "ne", degree);
  catalog.add("cell_area", Cell, "m2", &Measures::cell_area);
  catalog.add("dual_area", Vertex, "m2", &Measures::dual_area);
  catalog.add("edge_length", Edge, "m", &Measures::edge_length);
  catalog.add("dual_edge_length", Edge, "m", &Measures::dual_edge_length);
  catalog.add_sparse("edge_cell_distance", Edge, "nc", 2, "m", &Measures::edge_cell_distance);
  catalog.add_sparse("edge_vert_distance", Edge, "nc", 2, "m", &Measures::edge_vert_distance);
  catalog.add("edge_system_orientation", Edge, nullptr, &Measures::edge_system_orientation);
  catalog.add_sparse("edge_orientation", Vertex, "ne", degree, nullptr,
                     &Measures::edge_orientation);
  catalog.add_components("primal", &Measures::normal);
  catalog.add_components("dual", &Measures::tangent);
  catalog.add_vector("cartesian_", "_vertices", Vertex, &Measures::position);
  catalog.add_vector("cell_circumcenter_cartesian_", "", Cell, &Measures::circumcenter);
  catalog.add_vector("edge_middle_cartesian_", "", Edge, &Measures::middle);
  catalog.add_vector("edge_primal_normal_cartesian_", "", Edge, &Measures::normal);
  catalog.add_vector("edge_dual_normal_cartesian_", "", Edge, &Measures::tangent);
  std::vector<ComputedVariable> variables = catalog.take();
  std::ranges::move(icon_table_variables(mesh), std::back_inserter(variables));
  for (ComputedVariable& output : variables) name_coordinates(output.variable);
  return variables;
}

}  // namespace fencil

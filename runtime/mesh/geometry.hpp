// Where the elements of a mesh lie, and the outline of each.
#pragma once

#include <vector>

#include "runtime/io/array.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

class Mesh;

class Geometry {
 public:
  /// Where `placement` has no points for a location, an edge gets its midpoint, a triangle its
  /// circumcenter, and any other cell the mean of its corners. `mesh` must outlive the geometry.
  Geometry(const Mesh& mesh, Placement placement);

  const Surface& surface() const { return placement_.surface; }
  /// See Placement::units.
  const std::string& units() const { return placement_.units; }
  /// Whether a location has points. Edges have none if no sound table gives their ends; asking for
  /// their points or outlines then throws the Error of E2V.
  bool places(Location location) const { return location != Location::Edge || e2v_ != nullptr; }
  const std::vector<Vec3>& points(Location location) const;

  /// The most corners that an outline has.
  int corner_count(Location location) const;
  /// Fills `corners` with corner_count() points that run counterclockwise, the last one repeated as
  /// needed. A cell is outlined by its vertices, an edge by its ends and cells, and a vertex by its
  /// cells. The outline of a vertex on the mesh's rim also follows the rim.
  void outline(Location location, int64_t element, std::vector<Vec3>& corners) const;

  /// Returns one coordinate of each element. `axis` 0 and 1 are longitude and latitude in radians
  /// if `angular`, and otherwise x and y.
  Array coordinate(Location location, int axis, bool angular) const;
  /// Like coordinate(), but for the corners of each outline. The shape is (elements, corners).
  Array corner_coordinate(Location location, int axis, bool angular) const;

 private:
  void place_cells();
  void place_edges();
  std::vector<Vec3> rim_at(int64_t vertex) const;
  void outline_vertex(int64_t vertex, std::vector<Vec3>& corners) const;
  double component(Vec3 point, int axis, bool angular) const;

  const Mesh& mesh_;
  const Table& c2v_;
  const Table& v2c_;
  /// These three are null where no sound table implies them.
  const Table* e2v_;
  const Table* e2c_;
  const Table* v2e_;
  Placement placement_;
};

}  // namespace fencil

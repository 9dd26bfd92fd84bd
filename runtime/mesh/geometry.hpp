// Where the elements of a mesh lie, and the outline of each.
#pragma once

#include <vector>

#include "runtime/mesh/generator.hpp"

namespace fencil {

class Mesh;

/// A row that lies in a table, or that a generator has just made.
class AnyRow {
 public:
  explicit AnyRow(std::span<const int32_t> stored = {})
      : stored_(stored.data()), size_(stored.size()) {}
  AnyRow(const Generator::Neighbors& made, size_t size) : made_(made), size_(size) {}

  const int32_t* begin() const { return stored_ ? stored_ : made_.data(); }
  const int32_t* end() const { return begin() + size_; }
  size_t size() const { return size_; }
  int32_t operator[](size_t slot) const { return begin()[slot]; }

 private:
  Generator::Neighbors made_{};
  const int32_t* stored_ = nullptr;
  size_t size_;
};

class Geometry {
 public:
  /// Where `placement` has no points for a location, an edge gets its midpoint, a triangle its
  /// circumcenter, and any other cell the mean of its corners. `mesh` must outlive the geometry.
  Geometry(const Mesh& mesh, Placement placement);
  /// Stores nothing, and computes whatever is asked for. It serves one thread, and has no points().
  Geometry(const Mesh& mesh, const Generator& generator);

  const Surface& surface() const { return placement_.surface; }
  /// See Placement::units.
  const std::string& units() const { return placement_.units; }
  /// Whether a location has points. Edges have none if no sound table gives their ends; asking for
  /// their points or outlines then throws the Error of E2V.
  bool places(Location location) const {
    return location != Location::Edge || width(BaseTable::E2V) > 0;
  }
  const std::vector<Vec3>& points(Location location) const;
  Vec3 point(Location location, int64_t element) const {
    const std::vector<Vec3>& stored = placement_.points[location];
    return stored.empty() ? compute_point(location, element) : stored[element];
  }
  /// A row of a base table. It is empty where no sound table implies that table.
  AnyRow row(BaseTable table, int64_t element) const {
    if (generator_) return {generator_->row(table, element), size_t(Generator::width(table))};
    const Table* stored = tables_[static_cast<size_t>(table)];
    return stored ? AnyRow(stored->row(element)) : AnyRow();
  }

  /// The most corners that an outline has.
  int corner_count(Location location) const;
  /// Fills `corners` with corner_count() points that run counterclockwise, the last one repeated as
  /// needed. A cell is outlined by its vertices, an edge by its ends and cells, and a vertex by its
  /// cells. The outline of a vertex on the mesh's rim also follows the rim.
  void outline(Location location, int64_t element, std::vector<Vec3>& corners) const;

  /// Returns one coordinate of a part of the elements. If the part has a second dimension, that is
  /// for the corners of their outlines. `axis` 0 and 1 are longitude and latitude in radians if
  /// `angular`, and otherwise x and y.
  Array coordinate(Location location, int axis, bool angular, const Part& part) const;

 private:
  int width(BaseTable table) const;
  Vec3 compute_point(Location location, int64_t element) const;
  void append_points(BaseTable table, int64_t element, std::vector<Vec3>& corners) const;
  std::vector<Vec3> rim_at(int64_t vertex) const;
  void outline_vertex(int64_t vertex, std::vector<Vec3>& corners) const;
  double component(Vec3 point, int axis, bool angular) const;

  const Mesh& mesh_;
  /// By BaseTable. They are null where no sound table implies them, and if there is a generator.
  std::array<const Table*, 6> tables_{};
  const Generator* generator_ = nullptr;
  mutable std::optional<VertexPlaces> vertex_places_;
  Placement placement_;
};

}  // namespace fencil

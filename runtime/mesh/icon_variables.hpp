// The variables of an ICON grid file. Their values are computed on request, so `mesh` must outlive
// them. The mesh's cells must be triangles, and its tables must have ICON's widths: 3 for cells, 2
// for edges, and one width of at least 3 for vertices.
#pragma once

#include <functional>
#include <vector>

#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/mesh.hpp"

namespace fencil {

/// A hash of any words, in the form of a uuid.
class UuidHash {
 public:
  void add(uint64_t word);
  std::string text() const;

 private:
  uint64_t high_ = 0;
  uint64_t low_ = 0;
};

/// A hash of the tables and the vertices, in the form of a uuid. `geometry` may be null.
std::string uuid_of(const Mesh& mesh, const Geometry* geometry);

struct ComputedVariable {
  NetcdfVariable variable;
  std::function<Array(const Part&)> read;

  Array whole() const { return read(Part::whole(variable.shape)); }
};

/// The tables, numbered from 1, and the other variables that need no geometry.
std::vector<ComputedVariable> icon_table_variables(const Mesh& mesh);

/// Coordinates, lengths, areas and orientations, and then the table variables.
std::vector<ComputedVariable> icon_variables(
    const Mesh& mesh, const std::function<std::shared_ptr<const Geometry>()>& geometry);

}  // namespace fencil

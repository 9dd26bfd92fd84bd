// Finds out whether the data of a file lies on a mesh's elements, and in which order.
#pragma once

#include "runtime/io/conventions.hpp"
#include "runtime/mesh/mesh.hpp"

namespace fencil {

struct ElementOrder {
  /// For each element of the mesh, its position in the file.
  Order order;
  /// Unless empty, why the data does not belong to this mesh, with a remedy on the next line.
  std::string conflict;
};

/// `dimension` stands for `location` and has its extent. `attributes` are those of the variable.
/// The evidence is an index set, the elements' coordinates or numbers, and the grid's uuid.
ElementOrder element_order(const Mesh& mesh, Location location, const NetcdfReader& file,
                           const Attributes& attributes, const FileDimension& dimension);

/// Throws Error if the file of a table, "grid.nc:variable", says that the locations at the table's
/// ends are not numbered as in the mesh.
void check_numbering_of_table(const Mesh& mesh, const std::string& value, const std::string& from,
                              const std::string& to);

/// The attributes of a variable. One on a UGRID index set gets those that the set has for it.
Attributes attributes_on_mesh(const NetcdfReader& file, const NetcdfVariable& variable);

}  // namespace fencil

// Finds out whether the data of a file lies on a mesh's elements, and in which order.
#pragma once

#include "runtime/io/conventions.hpp"
#include "runtime/mesh/mesh.hpp"
#include "scheduler/ranks/communicator.hpp"

namespace fencil {

struct ElementOrder {
  /// For each element of the mesh, its position in the file.
  Order order;
  /// Why the data does not belong to this mesh, with a remedy on the next line. It is empty if the
  /// data does belong.
  std::string conflict;
};

/// Finds the order of the elements along `dimension`, which stands for `location` and has its
/// extent. `attributes` are the variable's. The evidence is a UGRID index set, the elements'
/// coordinates or numbers, and the grid's uuid.
/// It is collective if `ranks` is given, and they then share the comparing of coordinates.
ElementOrder element_order(const Mesh& mesh, Location location, const NetcdfReader& file,
                           const Attributes& attributes, const FileDimension& dimension,
                           Communicator* ranks = nullptr);

/// Throws Error if the file of a table, "grid.nc:variable", says that the locations at the table's
/// ends are not numbered as in the mesh.
void check_numbering_of_table(const Mesh& mesh, const std::string& value, const std::string& from,
                              const std::string& to);

/// Returns a variable's attributes. A variable on a UGRID index set gets the set's `mesh` and
/// `location`.
Attributes attributes_on_mesh(const NetcdfReader& file, const NetcdfVariable& variable);

}  // namespace fencil

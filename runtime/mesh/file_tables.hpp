// Reads the base tables of a mesh file, each along the axis that the evidence in the file favors.
#pragma once

#include "runtime/mesh/stored_table.hpp"

namespace fencil {

struct FileTables {
  /// The file's variable for each of kBaseConnectivities, or null.
  std::array<const NetcdfVariable*, kBaseConnectivities.size()> variables{};
  TableConvention convention;
  /// The format's function that sets `parts.place`. It is called once the tables are complete.
  std::function<void(MeshParts&)> find_placement;
};

/// Makes an axis of `variable` the dimension of a location.
void adopt_dimension(MeshParts& parts, Location location, const NetcdfVariable& variable, int axis);

/// Reads and completes the tables of `parts`, which already has the dimensions that the file names.
/// Throws Error.
void read_file_tables(MeshParts& parts, const FileTables& tables);

}  // namespace fencil

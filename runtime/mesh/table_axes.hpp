// What a netCDF file says about which of a table's two dimensions runs over the elements.
#pragma once

#include <optional>

#include "runtime/mesh/stored_table.hpp"

namespace fencil {

/// Returns the axis that the dimensions' names and extents or the file's attributes point to, or
/// nothing if they favor neither. Returns 0 for a variable that does not have two dimensions.
std::optional<int> evident_element_axis(const NetcdfReader& file, const NetcdfVariable& table,
                                        const TableEnds& ends);

/// Scores weaker evidence for `axis`, from other variables that have it but not the table's other
/// axis. Returns 2 if such a variable has only that dimension, 1 if all have more, and 0 if there
/// is no such variable or `axis` is the shorter one.
int use_as_element_axis(const NetcdfReader& file, const NetcdfVariable& table, int axis);

}  // namespace fencil

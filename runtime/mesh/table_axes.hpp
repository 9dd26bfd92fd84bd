// What a netCDF file says about which of a table's two dimensions runs over the elements.
#pragma once

#include <optional>

#include "runtime/mesh/stored_table.hpp"

namespace fencil {

/// The axis that the dimensions' names and extents point to, or the file's attributes. Nothing if
/// they favor neither. It is 0 for a variable that does not have two dimensions.
std::optional<int> evident_element_axis(const NetcdfReader& file, const NetcdfVariable& table,
                                        const TableEnds& ends);

/// Weaker evidence: `axis` is not the shorter one, and other variables have it without the other.
/// The result is 2 if one of them has no further dimension, else 1, and 0 if there is none.
int use_as_element_axis(const NetcdfReader& file, const NetcdfVariable& table, int axis);

}  // namespace fencil

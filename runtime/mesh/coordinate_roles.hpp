// Tells which of the coordinate variables of a mesh is which. UGRID lists them in any order.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "runtime/io/netcdf.hpp"

namespace fencil {

/// The variables that place one location. Each is null where the file has none.
struct CoordinateVariables {
  /// Longitude and latitude.
  std::array<const NetcdfVariable*, 2> angles{};
  /// x, y and z.
  std::array<const NetcdfVariable*, 3> lengths{};
};

/// Gives each variable a role by its attributes, or else by its name, or else by its order.
CoordinateVariables sort_coordinates(const std::vector<const NetcdfVariable*>& listed);

/// Returns the variable's unit in radians, or nothing if that unit is no angle.
std::optional<double> radians_per_unit(const NetcdfVariable& variable);

/// Whether CF marks the variable as a height or a depth.
bool is_elevation(const NetcdfVariable& variable);

}  // namespace fencil

// The first step of colorization: the number of colors of every parameter and result.
//
// Elaboration has made one instance of a function for each combination of locations that it is used
// with. So every value has at most one location, and the value's colors are that location's.
#pragma once

#include "frontend/color/lookup_table.hpp"
#include "frontend/ir/module.hpp"

namespace fencil {

struct ColorCounts {
  /// The locations that the lattice has.
  std::map<AxisId, int> by_location;

  /// The colors of a field, a parameter or a result with these axes. Off the lattice there is one.
  int operator()(AxisSet axes) const;
  /// "foo(a: 3, b: 2) -> 2"
  std::string signature(const Function& function) const;
};

ColorCounts deduce_colors(const Module& module, const LookupTable& lookup);

}  // namespace fencil

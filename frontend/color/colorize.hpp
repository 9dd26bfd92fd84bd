// Colorization: turns a mesh's neighbors into constant Cartesian offsets.
//
// A lattice has a fixed number of elements of each location at every point, its colors. The offset
// to a neighbor depends on the color, so color is no axis: each field becomes one field per color,
// and each function one function per color of its result.
#pragma once

#include "frontend/color/lookup_table.hpp"
#include "frontend/ir/program.hpp"

namespace fencil {

/// How many colors a value has: those of its location, or 1.
class ColorCounts {
 public:
  ColorCounts(const Module& module, const LookupTable& lookup) : module_(module), lookup_(lookup) {}

  int operator()(AxisSet axes) const;
  /// "foo(a: 3, b: 2) -> 2"
  std::string signature(const Function& function) const;

 private:
  const Module& module_;
  const LookupTable& lookup_;
};

/// Makes sums, minima and maxima take their neighbors in lattice order, and pick the slots of their
/// sparse operands to match. Kernels on the lattice and on seams both start from the result, so
/// they agree in every bit.
Program regularize_slots(Program program, const LookupTable& lookup);

/// Leaves only shifts by one pair of a connectivity and a constant slot in lattice order. A slot of
/// the file becomes a select between those, on the element's state.
Program split_shifts(Program program, const LookupTable& lookup);

struct LatticeAxes {
  AxisId row = kNone;
  AxisId column = kNone;
};

/// Needs expanded reductions and split shifts. Segments correspond one to one. One that is not on
/// the lattice, or that reads a location at an absolute index or through a table with no lookup, is
/// left as it is. So is one that `is_wanted` refuses, if that is given.
Program colorize(Program program, const LookupTable& lookup, LatticeAxes& axes,
                 const std::function<bool(const Segment&)>& is_wanted);

}  // namespace fencil

// Colorization: turns a mesh's neighbors into constant Cartesian offsets.
//
// A lattice has a fixed number of elements of each location at every point, its colors. The offset
// to a neighbor depends on the color, so color is no axis: each field becomes one field per color,
// and each function one function per color of its result.
//
// lower.cpp runs the steps in this order:
//
//   deduce_colors       Deduces the number of colors of all parameters and results.
//   regularize_slots    Puts the terms of reductions in lattice order.
//   expand_reductions   Lowers each reduction to shifts.
//   split_shifts        Decomposes shifts into pairs of a connectivity and a constant slot.
//   colorize            Does the rest, with these functions of colorize.cpp:
//     colorize_function     Makes a tuple of functions, one for each color of the result.
//     colorize_parameters   Replaces each parameter by one parameter for each of its colors.
//     colorize_expression   Passes a color from the top of a function's body down to its leaves.
//     colorize_call         Picks a function from the tuple, and passes all colors of each
//     argument. colorize_builtin      Passes the color on to the operands. colorize_reference Picks
//     one color of a field or of a parameter. colorize_shift        Finds the offsets and the
//     operand's color in the lookup table.
#pragma once

#include "frontend/color/deduce_colors.hpp"
#include "frontend/ir/program.hpp"

namespace fencil {

/// Makes sums, minima and maxima take their neighbors in lattice order, and pick the slots of their
/// sparse operands to match. Kernels on the lattice and on seams both start from the result, so
/// they agree in every bit.
Program regularize_slots(Program program, const LookupTable& lookup);

/// Leaves only shifts by one pair of a connectivity and a constant slot in lattice order. Where the
/// mesh's file orders its slots otherwise, a shift becomes a select between such pairs. The select
/// reads the element's slot state: the lattice slot that the file's slot stands for there.
Program split_shifts(Program program, const LookupTable& lookup);

/// Needs expanded reductions and split shifts. The result has the same segments as `program`, and
/// `axes` gets the two Cartesian axes that replace the locations. A segment is left unchanged if:
/// - its location is not on the lattice;
/// - it reads a location at an absolute index, or through a table that `lookup` lacks;
/// - `is_wanted` is given and refuses it.
Program colorize(Program program, const LookupTable& lookup, const ColorCounts& colors,
                 LatticeAxes& axes, const std::function<bool(const Segment&)>& is_wanted);

}  // namespace fencil

// Runs the passes between the core IR and the backend.
#pragma once

#include <optional>

#include "frontend/color/colorize.hpp"
#include "frontend/passes/passes.hpp"

namespace fencil {

struct LowerOptions {
  /// Null if the mesh has no lattice, or it is not to be used.
  const LookupTable* lookup = nullptr;
  /// Lets sums take their neighbors in lattice order.
  bool reorder = true;
  bool contract = true;
  /// Equal for fields with the same axes, bounds and layout.
  ShapeOf shape_of;
  /// Sees the program after each pass, also after one that has nothing to do.
  std::function<void(std::string_view pass, const Program&)> observe;
  /// Must be off if two fields share memory.
  bool fuse = true;
  /// If given, only the segments that it accepts are colorized.
  std::function<bool(const Segment&)> colorizes;
};

/// Two forms of one fencil, with no calls and no reductions. Their statements and segments
/// correspond.
struct Lowered {
  /// Right for every element.
  Program tables;
  /// Right where an element's whole chain of neighbors follows the lookup table.
  std::optional<Program> lattice;
  LatticeAxes axes;
};

Lowered lower(const Program& core, const LowerOptions& options);

/// The names that `observe` gets, in order.
std::span<const std::string_view> pass_names();

}  // namespace fencil

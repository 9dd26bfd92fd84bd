// Runs the passes between the core IR and the planner.
#pragma once

#include <optional>

#include "frontend/color/colorize.hpp"
#include "frontend/passes/passes.hpp"

namespace fencil {

struct LowerOptions {
  /// Null if the mesh has no lattice, or if colorization is turned off.
  const LookupTable* lookup = nullptr;
  /// Lets sums take their neighbors in lattice order.
  bool reorder = true;
  /// Fuses multiplications into additions.
  bool contract = true;
  /// Says which targets one loop can assign.
  ShapeOf shape_of;
  /// Sees the program after each pass, also after one that has nothing to do.
  std::function<void(std::string_view pass, const Program&)> observe;
  /// Fuses statements. This must be off if two fields share memory.
  bool fuse = true;
  /// Chooses the segments to colorize. Without it, all are colorized that can be.
  std::function<bool(const Segment&)> colorizes;
  /// Says whether two fields can take each other's memory. Without it, none can.
  std::function<bool(FieldId, FieldId)> may_swap;
  /// Decides which values are stored in temporaries. That is the planner's job, since it depends on
  /// the sizes of the fields.
  std::function<Program(Program)> store_values;
};

/// Two forms of one fencil, with no calls and no reductions. Their statements and segments
/// correspond.
struct Lowered {
  /// This form finds neighbors in tables, and is right for every element.
  Program tables;
  /// This form uses constant offsets. It is right for an element whose whole chain of neighbors
  /// follows the lookup table.
  std::optional<Program> lattice;
  LatticeAxes axes;
};

Lowered lower(const Program& core, const LowerOptions& options);

/// The names that `observe` gets, in order.
std::span<const std::string_view> pass_names();

}  // namespace fencil

// Finds the sides of choices that a value of a segment is confined to. A stage tests their
// conditions itself, since the choice lies in a later kernel.
#pragma once

#include <unordered_map>

#include "frontend/ir/node.hpp"
#include "frontend/ir/symbols.hpp"

namespace fencil {

/// One side of an If or a Where. Choices on the same condition have equal sides.
struct Side {
  Expr choice = nullptr;
  bool is_first = true;

  /// Null for a Where.
  Expr condition() const { return choice->op == Op::If ? (*choice)[0] : nullptr; }
  /// The axes along which the condition varies.
  AxisSet axes() const { return condition() ? condition()->axes : AxisSet::of(choice->ref); }
  bool operator==(const Side& other) const;
};

using Sides = std::unordered_map<Expr, std::vector<Side>>;

/// For each node, a few sides that are taken at the node's own position wherever the node is
/// needed, outermost first. `order` is the topological order of `roots`.
Sides find_sides(const Symbols& symbols, std::span<const Expr> roots, std::span<const Expr> order);

}  // namespace fencil

// Finds the parts of a kernel that only one side of a choice needs, and that cost enough to be
// worth a branch around them. Choices on one condition share their parts.
//
// A skipped value is replaced by zero. That zero reaches no other node than a choice, or a part
// that is skipped too. So a load that runs has its true indices, or a guard that has seen them.
#pragma once

#include <functional>

#include "frontend/ir/node.hpp"

namespace fencil {

/// In additions. Less work than this is not worth a test.
inline constexpr int kWorthSkipping = 30;

/// Values of one loop level that are needed only where `condition` equals `holds`.
struct Skip {
  Expr condition = nullptr;
  bool holds = true;
  int level = 0;
  /// Whether the condition follows the data, and the skip saves less than a mispredicted branch
  /// costs. This is the same for all skips of one level on one condition.
  bool is_marginal = false;
  std::vector<Expr> values;
  /// What the values are computed from. These come before the branch.
  std::vector<Expr> inputs;
  /// The values that are used after the branch. An Iterate stands for all of its states.
  std::vector<Expr> outputs;
};

/// What the emitter knows about the nodes of a kernel.
struct SkipScope {
  /// Whether a node has been computed already, or is computed further out.
  std::function<bool(Expr)> is_given;
  /// The loop level at which a node is computed.
  std::function<int(Expr)> level_of;
  /// Whether a Select computes both its sides, and does not merely choose an address.
  std::function<bool(Expr)> computes_sides;
};

/// Returns the outermost skips of `roots`, each after those that it needs. The skips within one are
/// those of its outputs, once its inputs are given. The rounds of an Iterate are a scope of their
/// own.
std::vector<Skip> find_skips(std::span<const Expr> roots, const SkipScope& scope);

}  // namespace fencil

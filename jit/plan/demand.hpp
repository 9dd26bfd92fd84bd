// Finds where the roots of a kernel need some of its nodes, the *targets*, as a condition that the
// kernel can test before it computes the target.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "frontend/ir/module.hpp"

namespace fencil {

class KernelDemand {
 public:
  /// `roots` must outlive this object.
  KernelDemand(Module& module, std::span<const Expr> roots,
               const std::function<bool(Expr)>& is_target);

  bool has_target(Expr e) const { return last_target(e) > 0; }
  /// Returns a condition that holds wherever `target` is needed.
  Expr of(Expr target);

 private:
  /// The targets are numbered from 1, in topological order. Returns the largest number in `e`, or
  /// 0.
  int last_target(Expr e) const { return last_targets_.contains(e) ? last_targets_.at(e) : 0; }
  Expr by(Expr e) { return needs_.contains(e) ? needs_.at(e) : m_.boolean(false); }
  Expr by_any(std::span<const Expr> users);
  Expr either(Expr a, Expr b);
  Expr through(Expr e);
  Expr choice(Expr condition, Expr a, Expr b);
  Expr chosen(Expr condition, Expr a, Expr b);
  bool may_test(Expr condition) const;

  Module& m_;
  std::span<const Expr> roots_;
  /// The nodes that contain a target, operands first.
  std::vector<Expr> order_;
  std::unordered_map<Expr, int> last_targets_;
  /// The state of the kernel's scan, if it has one.
  std::unordered_set<int> everywhere_;
  Expr target_ = nullptr;
  /// For each node that contains `target_`, the condition that the node needs the target.
  std::unordered_map<Expr, Expr> needs_;
};

}  // namespace fencil

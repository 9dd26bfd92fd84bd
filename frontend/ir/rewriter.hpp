// Applies a rule to a DAG, once per node.
#pragma once

#include <functional>
#include <unordered_map>

#include "frontend/ir/module.hpp"

namespace fencil {

class Rewriter {
 public:
  /// Returns a node's replacement. The rule recurses by calling the rewriter on the nodes that it
  /// chooses.
  using Rule = std::function<Expr(Expr, Rewriter&)>;

  Rewriter(Module& module, Rule rule) : module_(module), rule_(std::move(rule)) {}

  Expr operator()(Expr e);

  /// Returns `e` with its operands rewritten.
  Expr operands_of(Expr e);

  /// Like operands_of(), but a call is also redirected to a copy of its function whose body has
  /// been rewritten.
  Expr inside_of(Expr e);

 private:
  Module& module_;
  Rule rule_;
  std::unordered_map<Expr, Expr> done_;
  std::unordered_map<FunctionId, FunctionId> functions_;
};

/// Returns a rewriter that replaces calls by the bodies of their functions. The rewriter remembers
/// its results from one use to the next.
Rewriter call_inliner(Module& module);

}  // namespace fencil

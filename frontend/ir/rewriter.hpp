// Applies a rule to a DAG, once per node.
#pragma once

#include <functional>
#include <unordered_map>

#include "frontend/ir/module.hpp"

namespace fencil {

class Rewriter {
 public:
  /// Gives a node's replacement. It recurses by calling the rewriter, on what it chooses.
  using Rule = std::function<Expr(Expr, Rewriter&)>;

  Rewriter(Module& module, Rule rule) : module_(module), rule_(std::move(rule)) {}

  Expr operator()(Expr e);

  /// `e` with its operands rewritten.
  Expr operands_of(Expr e);

  /// As operands_of, and a Call then goes to a copy of its function with the body rewritten.
  Expr inside_of(Expr e);

 private:
  Module& module_;
  Rule rule_;
  std::unordered_map<Expr, Expr> done_;
  std::unordered_map<FunctionId, FunctionId> functions_;
};

/// Replaces calls by the bodies of their functions. Remembers its work from one use to the next.
Rewriter call_inliner(Module& module);

}  // namespace fencil

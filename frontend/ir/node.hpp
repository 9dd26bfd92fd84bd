// An expression of the core IR: a function from positions to scalars.
//
// Nodes are immutable and hash-consed by their Module, so equal expressions are the same pointer
// and an expression is a DAG. Tuples, lists, lambdas and iterators do not reach this level.
#pragma once

#include <span>
#include <vector>

#include "frontend/ir/op.hpp"
#include "frontend/ir/scalar.hpp"
#include "frontend/ir/symbols.hpp"
#include "frontend/support/source.hpp"

namespace fencil {

struct Node;
using Expr = const Node*;

/// Stands for an open end of a range. Sums of a few such bounds still fit an int64.
inline constexpr int64_t kUnbounded = int64_t{1} << 60;

struct Node {
  Op op = Op::Literal;
  DType dtype = DType::Int64;
  /// The meaning of `ref` and `attr` depends on the operation; see Op.
  int ref = 0;
  int64_t attr = 0;
  std::vector<Expr> operands;
  /// The axes along which the value may vary.
  AxisSet axes;

  // The members below are no part of the node's identity.
  /// The node's number in its module, which is larger than the ids of its operands.
  int id = 0;
  /// The length of the longest path to a leaf, also through the bodies of functions.
  int depth = 0;
  /// The variables that this expression uses and does not bind, in ascending order.
  std::vector<int> free;
  /// The largest variable that this expression binds, or 0.
  int height = 0;
  /// Where the expression was first written in the source.
  Span span;

  Expr operator[](size_t i) const { return operands[i]; }
  Scalar literal() const { return {dtype, attr}; }
  bool is_literal() const { return op == Op::Literal; }
  bool is(int64_t integer) const { return is_literal() && !is_float(dtype) && attr == integer; }
  /// Whether the value is the same everywhere, so that the host can compute it before a kernel
  /// starts.
  bool uniform() const { return axes.empty() && free.empty(); }
  bool uses(int variable) const;

  /// For a Shift or an At, whether its offset or index was not uniform where it was written.
  bool data_dependent() const { return attr != 0; }
  /// The variable that a Reduce, a Scan, an Iterate or a Let binds.
  int variable() const { return static_cast<int>(attr >> 8); }
  /// The operation with which a Reduce combines its terms.
  Op reduction() const { return static_cast<Op>(attr & 0xFF); }
  /// Whether a Scan runs from its lower bound upward.
  bool forward() const { return attr & 1; }
  /// The number of components in the state of a Scan or an Iterate.
  size_t states() const { return (operands.size() - 2) / 2; }
  std::span<const Expr> starts() const { return std::span(operands).subspan(2, states()); }
  std::span<const Expr> nexts() const { return std::span(operands).last(states()); }
  /// Whether this is a Scan whose levels are yet to be inferred. Each open scan has a different
  /// lower bound, which keeps it from being merged with an equal scan.
  bool is_open_scan() const {
    return op == Op::Scan && operands[0]->is_literal() && operands[0]->attr < -kUnbounded &&
           operands[1]->is(kUnbounded);
  }

  /// Whether operand `i` is needed at only some of the positions at which this node is needed.
  bool guards(size_t i) const {
    return (op == Op::If && i > 0) || (op == Op::Where && i > 1) ||
           (op == Op::Iterate && i >= 2 + states());
  }
};

/// Returns every node of `roots` once, operands before their users. Bodies of functions are not
/// entered.
std::vector<Expr> topological_order(std::span<const Expr> roots);
/// Returns the field of each Field node of `roots`, in topological order.
std::vector<FieldId> fields_in(std::span<const Expr> roots);

}  // namespace fencil

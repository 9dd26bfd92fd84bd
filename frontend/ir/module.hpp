// Owns the nodes, functions and symbols of one fencil through all passes, and makes every node.
//
// The factories fold constants and merge constant shifts. They never remove an If or a Where, since
// that would turn a guarded read into a certain one after the bounds were checked.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_set>

#include "frontend/ir/node.hpp"
#include "frontend/ir/value_names.hpp"

namespace fencil {

using FunctionId = int;

/// A first-order function, made for one combination of argument types and locations.
struct Function {
  std::string name;
  std::vector<std::string> parameter_names;
  /// An Arg node for each parameter.
  std::vector<Expr> parameters;
  Expr body = nullptr;
};

class Module : public Symbols {
 public:
  static constexpr int kMaxNodes = 2'000'000;

  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  std::deque<Function> functions;
  /// The bounds of each temporary along each Cartesian axis on which they depend on nothing but the
  /// bounds of parameters.
  std::map<std::pair<FieldId, AxisId>, std::pair<Expr, Expr>> fixed_bounds;
  /// The source text, which is kept alive here because spans point into it.
  std::shared_ptr<const Source> source;
  ValueNames value_names;
  /// What the elaborator has found suspect, with each place once.
  std::vector<Diagnostic> warnings;
  /// New nodes get this span.
  Span here;
  /// Whether a shift of a field by 0 stays a node. The elaborator sets this, because `can_deref`
  /// has to see such a shift.
  bool keeps_zero_shifts = false;

  FunctionId add_function(Function function);

  Expr literal(Scalar value);
  Expr integer(int64_t value) { return literal({DType::Int64, value}); }
  Expr boolean(bool value) { return literal({DType::Bool, value}); }
  Expr missing(DType dtype) { return literal(Scalar::missing(dtype)); }
  Expr field(FieldId field, int version = 0);
  Expr arg(int position, DType dtype, AxisSet over);
  Expr index(AxisId axis);
  /// Returns a field's lower or upper bound along `axis`; `op` is Lo or Hi. Bounds that are known
  /// to be equal are one node: a slot axis has the same bounds in every field, and so has a
  /// location in every field that is not partial.
  Expr bound(Op op, FieldId field, AxisId axis);

  /// Returns a variable that nothing binds yet. let(), reduce(), scan() and iterate() rename the
  /// variable that they bind, so that equal binders are one node.
  int new_variable() { return next_variable_++; }
  Expr var(int variable, DType dtype, int component = 0);
  /// Returns `e` with component i of `variable` replaced by `components[i]`.
  Expr substitute(Expr e, int variable, std::span<const Expr> components);

  Expr cast(Expr e, DType to);
  /// Returns a pointwise operation. All operands must have the same type.
  Expr apply(Op op, std::vector<Expr> operands);
  Expr apply(Op op, Expr a, Expr b) { return apply(op, {a, b}); }
  /// Returns the condition lb <= i < ub.
  Expr between(Expr lb, Expr i, Expr ub);
  /// Returns `a` where the condition holds and `b` elsewhere. `op` is If or Select.
  Expr choose(Op op, Expr condition, Expr a, Expr b);
  Expr where(AxisId axis, Expr lb, Expr ub, Expr inside, Expr outside);

  Expr shift(AxisId axis, Expr offset, Expr e);
  Expr at(AxisId axis, Expr index, Expr e);
  Expr neighbor(ConnectivityId connectivity, Expr slot, Expr e);
  /// The slot of the original table that this slot of a transposed one leads back along.
  Expr source_slot(ConnectivityId transposed, Expr slot);
  Expr let(int variable, Expr value, Expr body);
  Expr reduce(Op op, ConnectivityId connectivity, int variable, Expr present, Expr term);
  Expr scan(AxisId axis, bool forward, int variable, Expr lb, Expr ub, std::span<const Expr> starts,
            std::span<const Expr> nexts);
  Expr iterate(int variable, Expr most, Expr done, std::span<const Expr> starts,
               std::span<const Expr> nexts);
  /// Like iterate(), but the variable keeps its id. This is for kernels, where the state of a scan
  /// is free and could be captured by a renamed variable.
  Expr iterate_as(int variable, std::vector<Expr> operands);
  /// Returns a component of the state of a Scan or an Iterate.
  Expr get(Expr loop, int component);
  Expr call(FunctionId function, std::vector<Expr> arguments);
  Expr load(FieldId field, Expr mask, std::span<const Expr> indices);

  /// Returns a node like `e` with other operands.
  Expr rebuild(Expr e, std::vector<Expr> operands) {
    return rebuild(e, e->ref, std::move(operands));
  }
  /// Returns a node like `e` with other operands and another `ref`.
  Expr rebuild(Expr e, int ref, std::vector<Expr> operands);

  /// The depth of the deepest expression that has been made.
  int depth() const { return depth_; }

 private:
  struct Hash {
    size_t operator()(Expr e) const;
  };
  struct Equal {
    bool operator()(Expr a, Expr b) const;
  };

  /// Returns the one node with these contents. Only a leaf needs `leaf_axes`, since the axes of any
  /// other node follow from its operands.
  Expr make(Op op, DType dtype, int ref, int64_t attr, std::vector<Expr> operands,
            AxisSet leaf_axes = {});
  AxisSet axes_of(const Node& node) const;
  bool is_idle_shift(Expr offset, Expr e) const;
  Expr move(Op op, AxisId axis, bool data_dependent, Expr amount, Expr e);
  /// Renames `variable` in `scope` to the least id above all variables that `scope` binds, and
  /// returns the new id.
  int close(int variable, std::span<Expr> scope);

  std::deque<Node> nodes_;
  int depth_ = 0;
  std::unordered_set<Expr, Hash, Equal> interned_;
  /// The next unbound variable. It starts above the id of any bound variable, which only counts
  /// nested binders.
  int next_variable_ = 1 << 20;
};

/// Sets Module::here for a scope.
class SpanScope {
 public:
  SpanScope(Module& module, Span span) : module_(module), outer_(module.here) {
    if (span) module.here = span;
  }
  SpanScope(const SpanScope&) = delete;
  SpanScope& operator=(const SpanScope&) = delete;
  ~SpanScope() { module_.here = outer_; }

 private:
  Module& module_;
  Span outer_;
};

}  // namespace fencil

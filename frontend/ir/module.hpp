// Owns the nodes, functions and symbols of one fencil through all passes, and makes every node.
//
// The factories fold constants and merge constant shifts. They never remove an If or a Where, since
// that would turn a guarded read into a certain one after the bounds were checked.
#pragma once

#include <deque>
#include <memory>
#include <unordered_set>

#include "frontend/ir/node.hpp"

namespace fencil {

using FunctionId = int;

/// First-order, and made for one combination of argument types and locations.
struct Function {
  std::string name;
  std::vector<std::string> parameter_names;
  /// Arg nodes.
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
  /// Keeps the spans valid.
  std::shared_ptr<const Source> source;
  /// New nodes get this span.
  Span here;
  /// While a program is elaborated, `can_deref` has to see even a shift of a field by 0.
  bool keeps_zero_shifts = false;

  FunctionId add_function(Function function);

  Expr literal(Scalar value);
  Expr integer(int64_t value) { return literal({DType::Int64, value}); }
  Expr boolean(bool value) { return literal({DType::Bool, value}); }
  Expr missing(DType dtype) { return literal(Scalar::missing(dtype)); }
  Expr field(FieldId field, int version = 0);
  Expr arg(int position, DType dtype, AxisSet over);
  Expr index(AxisId axis);
  /// `op` is Lo or Hi. Bounds that are known to be equal are one node. Slots have the same in every
  /// field, and locations in every field that is not partial.
  Expr bound(Op op, FieldId field, AxisId axis);

  /// A variable that nothing binds yet. Binders rename it, so that equal binders are one node.
  int new_variable() { return next_variable_++; }
  Expr var(int variable, DType dtype, int component = 0);
  /// Replaces each component of `variable` in `e`.
  Expr substitute(Expr e, int variable, std::span<const Expr> components);

  Expr cast(Expr e, DType to);
  /// Operands have one type.
  Expr apply(Op op, std::vector<Expr> operands);
  Expr apply(Op op, Expr a, Expr b) { return apply(op, {a, b}); }
  /// lb <= i < ub
  Expr between(Expr lb, Expr i, Expr ub);
  /// `op` is If or Select.
  Expr choose(Op op, Expr condition, Expr a, Expr b);
  Expr where(AxisId axis, Expr lb, Expr ub, Expr inside, Expr outside);

  Expr shift(AxisId axis, Expr offset, Expr e);
  Expr at(AxisId axis, Expr index, Expr e);
  Expr neighbor(ConnectivityId connectivity, Expr slot, Expr e);
  Expr let(int variable, Expr value, Expr body);
  Expr reduce(Op op, ConnectivityId connectivity, int variable, Expr present, Expr term);
  Expr scan(AxisId axis, bool forward, int variable, Expr lb, Expr ub, std::span<const Expr> starts,
            std::span<const Expr> nexts);
  Expr get(Expr scan, int component);
  Expr call(FunctionId function, std::vector<Expr> arguments);
  Expr load(FieldId field, Expr mask, std::span<const Expr> indices);

  /// `e` with other operands.
  Expr rebuild(Expr e, std::vector<Expr> operands) {
    return rebuild(e, e->ref, std::move(operands));
  }
  /// `e` with other operands and another `ref`.
  Expr rebuild(Expr e, int ref, std::vector<Expr> operands);

 private:
  struct Hash {
    size_t operator()(Expr e) const;
  };
  struct Equal {
    bool operator()(Expr a, Expr b) const;
  };

  /// The axes of a node with operands follow from them.
  Expr make(Op op, DType dtype, int ref, int64_t attr, std::vector<Expr> operands,
            AxisSet leaf_axes = {});
  AxisSet axes_of(const Node& node) const;
  bool is_idle_shift(Expr offset, Expr e) const;
  Expr move(Op op, AxisId axis, bool data_dependent, Expr amount, Expr e);
  /// Renames `variable` in `scope` to the least id above the binders in there, and returns that id.
  int close(int variable, std::span<Expr> scope);

  std::deque<Node> nodes_;
  std::unordered_set<Expr, Hash, Equal> interned_;
  /// Above every bound variable, since those count binders.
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

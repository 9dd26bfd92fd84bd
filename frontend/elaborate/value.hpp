// What a term stands for while a fencil is elaborated. Only numbers reach the core IR: tuples,
// lists, iterators and functions are evaluated away.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "frontend/ir/program.hpp"
#include "frontend/text/syntax.hpp"

namespace fencil::elaboration {

struct Value;
using Values = std::vector<Value>;

/// One step from a position.
struct Move {
  /// Shift, At or Neighbor.
  Op op = Op::Shift;
  /// The axis or the connectivity.
  int ref = kNone;
  /// The offset, index or slot, which is evaluated at the position where the first move starts. A
  /// Neighbor with a null amount goes to every slot, and makes a list.
  Expr amount = nullptr;
  Span span;
};

struct Callable {
  std::string name;
  /// The number of arguments, or kNone for any number.
  int arity = kNone;
  std::function<Value(Values)> invoke;
  /// Whether the function captures no value of the fencil.
  bool global = false;
  /// Set only for a scan with no range of its own. Returns the same scan over the given levels.
  std::function<Value(const AxisRange&)> over_levels;
};

struct Value {
  enum class Kind : uint8_t {
    Number,        ///< `expr`
    Tuple,         ///< `parts`
    List,          ///< connectivity `id`; item parts[0] at slot `variable`, present if `expr`
    Iterator,      ///< parts[0], or `callable` of the iterators `parts`, after `moves`
    Function,      ///< `callable`
    Axis,          ///< `id`
    Connectivity,  ///< `id`
    Move,          ///< moves[0]
    Set,           ///< `ranges`
  };

  Kind kind = Kind::Number;
  Expr expr = nullptr;
  /// Whether the number is made of literals alone, so that it takes the type of the other operand.
  bool weak = false;
  int id = kNone;
  int variable = kNone;
  Values parts;
  std::vector<Move> moves;
  std::vector<AxisRange> ranges;
  std::shared_ptr<const Callable> callable;
  /// For a lifted iterator (one with `callable`), whether it has moved through a table since it was
  /// made.
  bool has_hopped = false;
  /// For a weak integer, a division of literals that went into it and dropped a remainder.
  const syntax::Term* truncated = nullptr;

  static Value number(Expr e, bool weak = false) { return {Kind::Number, e, weak}; }
  static Value tuple(Values parts) { return {.kind = Kind::Tuple, .parts = std::move(parts)}; }
  static Value list(ConnectivityId connectivity, int variable, Expr present, Value item);
  static Value function(Callable callable);
  static Value named(Kind kind, int id) { return {.kind = kind, .id = id}; }
  static Value move(Move move) { return {.kind = Kind::Move, .moves = {move}}; }

  bool is(Kind k) const { return kind == k; }
  const Value& item() const { return parts[0]; }
};

/// Applies `map` to each expression of a number, a tuple or a list.
Value map_expressions(Value value, const std::function<Expr(Expr)>& map);

/// The numbers of a number or of nested tuples, in order.
Values leaves_of(const Value& value);

/// Counts `value` and all values nested in it.
size_t size_of(const Value& value);

/// Appends words to `key` that are equal for values that behave alike. The words hold the addresses
/// of functions, so keep those functions alive.
void append_key(const Value& value, std::vector<int64_t>& key);

/// Describes a value for a message, as in "a tuple of 2" or "a field of type float64[Edge, K]".
std::string describe(const Module& module, const Value& value);
std::string describe(const Module& module, AxisSet axes);

}  // namespace fencil::elaboration

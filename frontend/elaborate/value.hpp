// What a term stands for while a fencil is elaborated. Only numbers reach the core IR: tuples,
// lists, iterators and functions are evaluated away.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "frontend/ir/program.hpp"

namespace fencil::elaboration {

struct Value;
using Values = std::vector<Value>;

/// One step from a position.
struct Move {
  /// Shift, At or Neighbor.
  Op op = Op::Shift;
  /// The axis or the connectivity.
  int ref = kNone;
  /// Taken at the position where the walk starts.
  Expr amount = nullptr;
  Span span;
};

struct Callable {
  std::string name;
  /// kNone for any number of arguments.
  int arity = kNone;
  std::function<Value(Values)> invoke;
  /// Captures no value of the fencil.
  bool global = false;
  /// Of a scan with no range of its own: the same scan over these levels.
  std::function<Value(const AxisRange&)> over_levels;
};

struct Value {
  enum class Kind : uint8_t {
    Number,        ///< `expr`
    Tuple,         ///< `parts`
    List,          ///< connectivity `id`; parts[0] at slot `variable`, there where `expr` is true
    Iterator,      ///< parts[0], or `callable` of the iterators `parts`, after `moves`
    Function,      ///< `callable`
    Axis,          ///< `id`
    Connectivity,  ///< `id`
    Move,          ///< moves[0]
    Set,           ///< `ranges`
  };

  Kind kind = Kind::Number;
  Expr expr = nullptr;
  /// Made of literals alone, so it takes the type of what it meets.
  bool weak = false;
  int id = kNone;
  int variable = kNone;
  Values parts;
  std::vector<Move> moves;
  std::vector<AxisRange> ranges;
  std::shared_ptr<const Callable> callable;
  /// Of an iterator with `callable`: it has taken a step through a table since it was made.
  bool has_hopped = false;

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

/// How many values this one is made of.
size_t size_of(const Value& value);

/// Equal for values that behave alike. It holds the addresses of functions, so keep those alive.
void append_key(const Value& value, std::vector<int64_t>& key);

/// For messages: "a tuple of 2", "a float64 on [Edge, K]".
std::string describe(const Module& module, const Value& value);
std::string describe(const Module& module, AxisSet axes);

}  // namespace fencil::elaboration

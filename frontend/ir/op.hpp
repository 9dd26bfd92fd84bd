// The operations of the core IR.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace fencil {

/// The comment on an operation says what a node's `ref` and `attr` hold, and then, after a
/// semicolon, what its operands are. A dash marks an unused `ref`. If and Select have only
/// operands.
enum class Op : uint8_t {
  Literal,  ///< -, bits
  Field,    ///< field, version (0 outside the elaborator)
  Arg,      ///< position among the parameters of the enclosing function
  Var,      ///< variable, component; bound by a Reduce, a Scan, an Iterate or a Let
  Index,    ///< axis
  Lo,       ///< axis, field; with no field, a bound of the location or the connectivity itself
  Hi,       ///< as Lo

  Shift,     ///< axis, data-dependent; offset, value
  At,        ///< axis, data-dependent; index, value
  Neighbor,  ///< connectivity; slot, value
  Let,       ///< -, variable; value, body. Moves within the body do not move the value.

  If,      ///< condition, a, b. A branch is needed only where it is taken.
  Select,  ///< condition, a, b. Both are needed everywhere.
  Where,   ///< axis; lb, ub, inside, outside
  Reduce,  ///< connectivity, variable and Op; present, term. The variable is the slot.
  Scan,    ///< axis, variable and direction; lb, ub, n start values, n next states
  /// -, variable; most, done, n start values, n next states. Only `done` and the next states use
  /// the variable, and the next states are needed only where a round is made.
  Iterate,
  Get,   ///< component; a Scan or an Iterate
  Call,  ///< function; arguments
  Load,  ///< field; mask, one index per axis. Kernels have these in place of fields and moves.

  Cast,
  Fma,
  // Each operation from here on is a builtin of the language.
  Add,
  Sub,
  Mul,
  Div,
  FloorDiv,
  Mod,
  Fmod,
  Power,
  Min,
  Max,
  Eq,
  Ne,
  Lt,
  Le,
  Gt,
  Ge,
  And,
  Or,
  Xor,
  Not,
  Neg,
  Abs,
  Floor,
  Ceil,
  Trunc,
  Round,
  Sign,
  IsFinite,
  IsInf,
  IsNan,
  Sqrt,
  Cbrt,
  Exp,
  Log,
  Gamma,
  Sin,
  Cos,
  Tan,
  ArcSin,
  ArcCos,
  ArcTan,
  Sinh,
  Cosh,
  Tanh,
  ArcSinh,
  ArcCosh,
  ArcTanh,
  ArcTan2,
  Hypot,
  Log10,
  Log2,
  Log1p,
  Expm1,
  Erf,
  Erfc,
};

/// What an operation takes and gives.
enum class OpKind : uint8_t {
  Arithmetic,  ///< numbers to a number of their type
  Comparison,  ///< anything to bool
  Logical,     ///< bools, or integers bit by bit
  Predicate,   ///< floats to bool
  Math,        ///< floats to float
};

struct OpInfo {
  Op op;
  /// The builtin's name, which is that of GT4Py's iterator IR, or else NumPy's or SciPy's.
  std::string_view name;
  int arity;
  OpKind kind;
  /// The operator, such as "+", or empty if the operation has none.
  std::string_view symbol;
};

/// Returns the operations that are builtins of the language: Add and all that follow it.
std::span<const OpInfo> builtin_ops();
const OpInfo& info_of(Op op);

constexpr bool is_pointwise(Op op) { return op >= Op::Cast; }
constexpr bool is_move(Op op) { return op == Op::Shift || op == Op::At || op == Op::Neighbor; }
/// Whether the last bits of a floating-point result depend on the math library.
constexpr bool is_transcendental(Op op) { return op > Op::Sqrt || op == Op::Power; }

}  // namespace fencil

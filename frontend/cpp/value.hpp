// What a C++ expression stands for while a fencil is run symbolically.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "frontend/ir/scalar.hpp"

namespace fencil::cpp {

/// Thrown for a construct that has no meaning in a stencil. The error points at the C++ that the
/// interpreter is running.
struct Refusal : std::runtime_error {
  Refusal(const std::string& cause, std::string advice)
      : std::runtime_error(cause), remedy(std::move(advice)) {}
  std::string remedy;
};

struct Value {
  enum class Kind : uint8_t {
    Unset,
    Number,    ///< `text`, of type `dtype`; perhaps a `constant`
    Handle,    ///< `text`, for an iterator, a list, an axis, a move or an index set
    Record,    ///< `parts`: bases and then members, or the elements of an array
    Function,  ///< `function`
    Place,     ///< the part of `cell` at `path`. A reference and `this` are places too.
    Choice,    ///< the place parts[1] where parts[0] holds, and otherwise parts[2]
  };

  Kind kind = Kind::Unset;
  std::string text;
  DType dtype = DType::Bool;
  std::optional<Scalar> constant;
  /// Whether the value may differ from one position to the next.
  bool varies = false;
  /// Whether `text` names a parameter of the fencil, whose value changes when it is assigned.
  bool is_parameter = false;
  /// How many functions of the fencil text enclose the value's definition.
  int depth = 0;
  /// A bit for each loop around it in whose rounds the value would be a constant, if the loop were
  /// unrolled.
  uint64_t counters = 0;
  std::vector<Value> parts;
  const void* function = nullptr;
  size_t cell = 0;
  std::vector<size_t> path;

  static Value number(Scalar value) {
    const std::string digits = value.text();
    return {Kind::Number,
            value.dtype == DType::Bool ? digits
                                       : std::string(name_of(value.dtype)) + "(" + digits + ")",
            value.dtype, value};
  }
  static Value boolean(bool value) { return number({DType::Bool, value}); }
  static Value record(std::vector<Value> parts) {
    return {.kind = Kind::Record, .parts = std::move(parts)};
  }

  bool is(Kind k) const { return kind == k; }
  bool is_always(bool truth) const { return constant && (constant->bits != 0) == truth; }
  bool operator==(const Value&) const = default;
};

using Values = std::vector<Value>;
using Kind = Value::Kind;

}  // namespace fencil::cpp

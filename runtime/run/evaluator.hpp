// Evaluates an expression at one position, straight from the core IR. This code defines what a
// program means.
//
// The evaluator counts elements by their numbers in the file, takes neighbors in the file's order,
// and checks every read.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "frontend/ir/extent.hpp"
#include "frontend/support/hash.hpp"
#include "runtime/run/environment.hpp"

namespace fencil {

/// The value of an expression at one position.
struct Sample {
  Scalar value;
  /// The read or the move that made a missing value which went into `value`, or null if none did.
  Expr missing = nullptr;
};

/// An evaluator caches values, so it must not outlive a change to the fields. Its expressions must
/// have no calls.
class Evaluator {
 public:
  Evaluator(Environment& environment, std::span<const Expr> roots);

  /// The index along each axis at which expressions are evaluated.
  std::array<int64_t, kMaxAxes> position{};

  /// Evaluates `e` at `position`. `e` must be one of the roots, or a part of one.
  Sample operator()(Expr e);
  /// Returns the address of the field's element at `position`, or null outside the field.
  std::byte* address(FieldId field);
  /// Empties the caches if they have grown too large. Use it between positions.
  void forget_if_full();

 private:
  struct Binding {
    std::vector<Sample> components;
    /// A number that differs for each binding, and stands for the binding in the keys of the
    /// caches.
    int64_t serial = 0;
  };

  std::vector<int64_t> key_of(Expr e, AxisSet axes) const;
  Sample compute(Expr e);
  Sample pointwise(Expr e);
  Sample move(Expr e);
  Sample neighbor(Expr e);
  Sample at(AxisId axis, int64_t index, Expr e);
  Sample reduce(Expr e);
  Sample scanned(Expr e);
  /// Returns the last state of an Iterate.
  const std::vector<Sample>& iterated(Expr e);
  Range range_of(Expr limit, AxisId axis);
  template <typename Body>
  auto with_variable(int variable, std::vector<Sample> components, const Body& body);

  Environment& environment_;
  const Module& m_;
  OwnLimits limits_{m_};
  /// The nodes whose values are cached.
  std::unordered_set<Expr> shared_;
  std::unordered_map<int, Binding> variables_;
  int64_t serials_ = 0;
  std::unordered_map<std::vector<int64_t>, Sample, WordsHash> values_;
  /// The states of each Scan on all of its levels, and the last state of each Iterate.
  std::unordered_map<std::vector<int64_t>, std::vector<Sample>, WordsHash> columns_;
  size_t column_samples_ = 0;
};

/// The value of a uniform expression that is neither a literal nor a scalar.
Scalar evaluate_compound(Environment& environment, Expr e);

/// The value of a uniform expression.
inline Scalar evaluate(Environment& environment, Expr e) {
  if (e->is_literal()) return e->literal();
  return e->op == Op::Field ? environment.field(e->ref).value() : evaluate_compound(environment, e);
}

}  // namespace fencil

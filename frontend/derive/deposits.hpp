// Collects what one statement adds to the cotangents of the fields that it reads.
#pragma once

#include "frontend/derive/terms.hpp"

namespace fencil::derive {

/// For each axis of a value, the index that a term goes to. It varies as the term does.
using Destination = std::map<AxisId, Expr>;

class Deposits {
 public:
  /// Returns a field with the cotangent of a field so far, to which folds may add while other
  /// cotangents are being read. It may add statements to the body. If the result is kNone, the
  /// statement itself still reads that cotangent.
  using Accumulator = std::function<FieldId(FieldId, Body&)>;

  Deposits(Module& module, Accumulator accumulator)
      : m_(module), accumulator_(std::move(accumulator)) {}

  /// Adds a term at the positions that it has. For a sparse field it varies with the slot too.
  void gather(FieldId field, Term term);
  /// Adds a term at other positions.
  void scatter(FieldId field, const Term& term, const Destination& destination);
  /// Does that for a value that is no field, and returns its cotangent as a term over `bounds`.
  Term scatter(const Ranges& bounds, const Term& term, const Destination& destination);

  /// Runs `work`, and puts the folds that it makes into a loop.
  void in_loop(FieldId counter, Extent rounds, const std::function<void()>& work);
  /// Returns a scalar with the greatest `count` at which the term is not zero.
  Expr greatest(const Term& term, Expr count);

  struct Outcome {
    Body before;
    /// What one assignment has to add to each field's cotangent, at its own positions.
    std::map<FieldId, Term> totals;
    /// More segments for that assignment, whose values the folds `after` it add up.
    std::vector<Segment> beside;
    Body after;
  };
  /// Call this last.
  Outcome finish();

 private:
  FieldId add_zeros(const Ranges& bounds, DType dtype);
  Term read_back(FieldId sums, const Ranges& bounds);
  Statement fold_of(FieldId target, const Term& term, std::vector<Expr> values);
  void add_fold(FieldId target, const Term& term, const Destination& destination);

  /// The accumulator if a fold can add to it, or else kNone.
  FieldId accumulator_of(FieldId field);
  /// Sums a term along the axes that its field lacks.
  void sum_up(FieldId field, const Term& term, Outcome& outcome);

  Module& m_;
  Accumulator accumulator_;
  /// The statements that prepare the fields into which `folds_` add.
  Body preparations_;
  Body folds_;
  std::map<FieldId, std::vector<Term>> gathered_;
  /// For a field that has no accumulator, or for one slot of a sparse field.
  std::map<std::pair<FieldId, int>, FieldId> sums_;
};

}  // namespace fencil::derive

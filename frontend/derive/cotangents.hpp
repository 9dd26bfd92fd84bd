// The cotangent of each field at one point of the way back through a fencil, and the statements
// that take those back through an assignment or a fold.
#pragma once

#include "frontend/derive/activity.hpp"
#include "frontend/derive/deposits.hpp"
#include "frontend/derive/transposes.hpp"

namespace fencil::derive {

class Cotangents {
 public:
  /// `seeds` are the cotangents at the fencil's end. `gradients` has the parameter for the
  /// cotangent of each input.
  Cotangents(Module& module, FieldSet varied, std::map<FieldId, Expr> seeds,
             std::map<FieldId, FieldId> gradients, TableQuery tables);

  bool is_varied(FieldId field) const { return activity_.has(field); }
  /// The fields whose cotangent may be other than zero.
  FieldSet nonzero() const;
  /// All fields that hold cotangents.
  FieldSet holders() const;

  /// Makes sure that a field's cotangent is in memory, and returns the field that holds it.
  FieldId store(FieldId field, Body& body);
  /// Stores the cotangents of `fields`, and takes all others for zero.
  void store_only(const FieldSet& fields, Body& body);
  /// Goes back beyond the statement that gives a field its bounds. `body` gets the statement that
  /// does so for its cotangent.
  void forget_resized(FieldId field, Body& body);

  /// Goes back through an Assign or a Fold. The result reads the fields as they were before it.
  Body pull_back(const Statement& original);

 private:
  FieldId holder_of(FieldId field);
  /// The cotangent at the position and the slot that a statement writes, or null for zero.
  Expr read(FieldId field);
  Term seed_of(const Statement& assignment, const Segment& segment, FieldId target, Expr& value);
  Term seed_of(const Statement& fold, const Segment& segment);
  /// Adds the deposits, and clears what the statement has written of `cleared`.
  void update(const Statement& statement, const FieldSet& cleared, Deposits::Outcome deposited,
              Body& body);

  Module& m_;
  Activity activity_;
  Transposes transposes_;
  /// A cotangent is its holder, a parameter or a constant. One that is absent is zero.
  std::map<FieldId, Expr> values_;
  std::map<FieldId, FieldId> holders_;
};

}  // namespace fencil::derive

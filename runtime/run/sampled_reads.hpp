// Lists the single elements that a small statement reads of some large fields, as a receiver does
// with `u[I = ri, J = rj]`. With a copy of just those elements, the statement can run after the
// fields have been overwritten.
#pragma once

#include <set>
#include <unordered_set>

#include "runtime/run/resolved_sets.hpp"

namespace fencil {

class Evaluator;

class SampledReads {
 public:
  struct Element {
    FieldId field = kNone;
    /// The bytes from the field's `data`.
    int64_t offset = 0;
    /// The index along each dimension of the field.
    std::array<int64_t, kMaxFieldRank> indices{};
  };

  SampledReads(Environment& environment, const Statement& statement,
               const std::set<FieldId>& sampled);

  /// How many elements one position of the statement reads. There is no answer if they are many, or
  /// if they cannot be found without the values of the sampled fields.
  std::optional<int64_t> per_position() const { return per_position_; }
  /// The elements depend only on the values of these fields, and on the sets along these axes.
  const std::vector<FieldId>& steering_fields() const { return steering_fields_; }
  AxisSet steering_axes() const { return steering_axes_; }

  /// Requires that per_position() has an answer. An element may occur more than once.
  std::vector<Element> find(std::span<const ResolvedSet> resolved_sets) const;

 private:
  void visit_positions(const ResolvedSet& resolved, size_t d, Evaluator& evaluator,
                       std::vector<Element>& found) const;
  void visit(Expr e, Evaluator& evaluator, std::vector<Element>& found) const;

  Environment& environment_;
  const Statement& statement_;
  /// The nodes below which a sampled field is read, and the indices of the moves among them.
  std::unordered_set<Expr> readers_;
  std::vector<Expr> indices_;
  std::optional<int64_t> per_position_;
  std::vector<FieldId> steering_fields_;
  AxisSet steering_axes_;
};

}  // namespace fencil

// The three steps that take a with-loop to a rank: its global bounds, the decision whether to
// distribute it, and the intersection of each segment with the local slice.
#pragma once

#include "runtime/run/resolved_sets.hpp"

namespace fencil {

using IndicesByAxis = std::map<AxisId, Runs>;

/// What one rank computes of a statement.
struct LocalWork {
  /// The sets that reach into this rank's slice. A set that the ranks divide has a window.
  std::vector<ResolvedSet> resolved_sets;
  /// The indices of each resolved set, and perhaps some in the gaps of a step.
  std::vector<IndicesByAxis> indices;
  /// Whether the statement is a fold of which each rank has a part.
  bool is_partial = false;
};

/// An assignment takes the slice of its target, and a fold a box of its own bounds.
LocalWork local_work(Environment& environment, const Statement& statement,
                     std::span<const ResolvedSet> resolved_sets);

/// What a rank computes of an assignment if it goes beyond its slice, up to the indices `wide`.
/// Those are given along the divided axes, and must outlive the result.
LocalWork wide_work(Environment& environment, std::span<const ResolvedSet> resolved_sets,
                    const IndicesByAxis& wide);

/// Product sets that cover all that the ranks together write of a distributed target.
std::vector<ProductSet> written_products(Environment& environment, const Statement& statement,
                                         std::span<const ResolvedSet> resolved_sets,
                                         FieldId target);

/// Throws Error if a distributed field is a host's array that does not have all of `needed`.
void require_in_array(Environment& environment, FieldId id, const ProductSet& needed, Span span);

/// The distributed fields among those that `roots` read.
std::vector<FieldId> distributed_fields(Environment& environment, std::span<const Expr> roots);

}  // namespace fencil

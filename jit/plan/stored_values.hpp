// Chooses the values of consecutive statements that are stored, and the loops that compute them.
#pragma once

#include <unordered_map>

#include "jit/plan/needed_indices.hpp"
#include "jit/plan/storing.hpp"

namespace fencil {

/// Values that one new statement computes in one loop.
struct StoredGroup {
  /// All values have the same axes. Each is a number, or a component of a scan or an `iterate`.
  std::vector<Expr> values;
  NeededBox box;
  /// The first of the given statements that needs the values. The group runs before it.
  int statement = 0;
  /// The longest chain of groups between this one and that statement. A higher level runs earlier.
  int level = 0;
  /// The groups and the given statements that read the values.
  std::set<int> reading_groups;
  std::set<int> reading_statements;
};

struct StoredValues {
  std::vector<StoredGroup> groups;
  /// For each move of a computed value along an axis, the indices that the move may lead to. They
  /// are known only for a constant shift.
  std::unordered_map<Expr, std::optional<Halo>> destinations;
};

/// The statements are assignments and folds that run one after the other. The version of each Field
/// node is the position of the first statement that sees those values of the field.
StoredValues choose_stored_values(Module& module, std::span<const Statement> statements,
                                  NeededIndices& needed, const StoringOptions& options);

}  // namespace fencil

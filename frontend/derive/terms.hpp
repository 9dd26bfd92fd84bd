// A part of a cotangent on its way from a statement's target to the fields that the statement
// reads.
#pragma once

#include "frontend/derive/bodies.hpp"

namespace fencil::derive {

/// A slot that a sum over neighbors has left open.
struct OpenSlot {
  int variable = 0;
  ConnectivityId connectivity = kNone;
  /// Whether the position has gone through a table since, and so is no longer a row of the table.
  bool is_far = false;

  bool operator==(const OpenSlot&) const = default;
};

/// The cotangent of a node is the sum of its terms. A term may vary along more axes than its node,
/// and with open slots. The sums along those are put off for as long as possible, so that the terms
/// of a field share them.
struct Term {
  /// It is defined at every position, and is zero outside `box`.
  Expr value = nullptr;
  /// All axes of the term but a sparse one.
  Ranges box;
  /// The periodic axes along which `box` is one period, however the term is shifted.
  AxisSet wrapped;
  std::vector<OpenSlot> slots;

  AxisSet axes() const;
  Term with(Expr other) const { return {other, box, wrapped, slots}; }
  bool can_join(const Term& other) const;
  /// Adds a term for which can_join() holds.
  void join(Module& m, const Term& other);
};

/// Adds `term` to the one of `terms` that it can join, or else to the list.
void add_term(Module& m, std::vector<Term>& terms, Term term);

/// The least range that holds both.
Extent hull(Module& m, Extent a, Extent b);
Extent overlap(Module& m, Extent a, Extent b);

/// Sums over the open slots that `node` does not use, or over all of them if `node` is null.
void close_slots(Module& m, Term& term, Expr node);
/// Returns a copy of `values` for each combination of the open slots.
std::vector<std::vector<Expr>> for_all_slots(Module& m, std::span<const OpenSlot> slots,
                                             std::vector<Expr> values);
/// Sums along the vertical, which then leaves the box.
void sum_column(Module& m, Term& term);

}  // namespace fencil::derive

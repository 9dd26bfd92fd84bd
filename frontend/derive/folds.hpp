// What both modes need to know of a Fold statement.
#pragma once

#include "frontend/derive/bodies.hpp"

namespace fencil::derive {

/// Reads `field`, which is like the fold's target, at the element that a term of the segment goes
/// to. The result is zero for a term that is left out.
Expr read_at_bins(Module& m, const Statement& fold, const Segment& segment, FieldId field);

/// The slopes of a fold's result in its start value and in its terms.
class FoldSlopes {
 public:
  /// Adds the statements that the slopes need to `body`. They read what the fold reads.
  FoldSlopes(Module& m, const Statement& fold, Body& body);

  /// A change times the slope in the term of a segment, or in the start value if that is null.
  Expr times(Expr change, const Segment* segment) const;

 private:
  /// Computes the fold with another operation, and with `f` of each term and of the start value.
  FieldId refold(Op op, std::string_view suffix, const std::function<Expr(const Segment*)>& f,
                 Body& body) const;
  Expr term_of(const Segment* segment) const;
  Expr read(FieldId field, const Segment* segment) const;

  Module& m_;
  const Statement& fold_;
  /// The extreme and the number of terms that equal it, or for a product, that of the terms that
  /// are not zero and the number of the others.
  FieldId result_ = kNone;
  FieldId count_ = kNone;
};

/// Adds statements to `body` that fill `target` as `fold` fills its own, from other values.
void add_fold_like(Module& m, Statement fold, FieldId target, Op op,
                   const std::function<Expr(const Segment*)>& value_for, Body& body);

}  // namespace fencil::derive

#include "frontend/ir/column_reductions.hpp"

#include "frontend/ir/stored_temporaries.hpp"

namespace fencil {

Expr last_of_column(Module& m, Op op, Expr term, Extent levels) {
  const int variable = m.new_variable();
  Expr start = m.literal(Scalar::identity(op, term->dtype));
  Expr next = m.apply(op, m.var(variable, term->dtype), term);
  Expr scan = m.scan(m.vertical, true, variable, levels.lo, levels.hi, {{start}}, {{next}});
  return m.at(m.vertical, m.apply(Op::Add, levels.hi, m.integer(-1)), m.get(scan, 0));
}

Expr reduce_column(Module& m, Op op, Expr term, Extent levels) {
  Expr last = last_of_column(m, op, term, levels);
  // A guard would keep the fields from bounding the other axes, so it is left out where it can be.
  Expr has_levels = m.apply(Op::Lt, levels.lo, levels.hi);
  if (is_fixed(m, has_levels) && known_value(m, has_levels) != 0) return last;
  return m.choose(Op::If, has_levels, last, m.literal(Scalar::identity(op, term->dtype)));
}

}  // namespace fencil

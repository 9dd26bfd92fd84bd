#include "jit/plan/blocks.hpp"

namespace fencil {

Expr stored_index(NestBuilder& builder, Kernel& kernel, const Layout& layout, AxisId axis,
                  const std::map<AxisId, Expr>& at) {
  Module& m = builder.module;
  const auto [row, column] = builder.options.lattice;
  const Blocking& blocks = layout.blocks;
  Expr index = at.at(axis);
  if (!blocks || (axis != column && m.axes[axis].kind != AxisKind::Location)) return index;
  if (builder.nest.block == 0) builder.nest.block = blocks.size;
  const bool is_one_load =
      index == m.index(axis) &&
      (axis == column ? kernel.vector_axis == column && at.at(row) == m.index(row)
                      : kernel.has_consecutive_elements());
  if (is_one_load) kernel.cuts.insert(blocks);
  // After the cuts, the last index of the box is in the same block as all others.
  Expr element =
      is_one_load ? m.apply(Op::Add, m.bound(Op::Hi, kNone, axis), m.integer(-1)) : index;
  if (axis == column) {
    Expr first = m.apply(Op::Mul, at.at(row), m.integer(blocks.per_row));
    element = m.apply(Op::Add, m.apply(Op::Add, first, m.integer(blocks.first)), element);
  }
  Expr block =
      m.apply(Op::Div, m.cast(element, DType::Int32), m.literal({DType::Int32, blocks.size}));
  return m.apply(Op::Add, index,
                 m.apply(Op::Mul, m.cast(block, DType::Int64), m.integer(layout.block_gap)));
}

Expr column_of(const Layout& layout, Expr stored) { return layout.blocks ? (*stored)[0] : stored; }

bool reads_blocks(Expr e, const PlanOptions& options) {
  if (e->op == Op::At && (*e)[0]->is_literal()) return reads_blocks((*e)[1], options);
  if (e->op != Op::Field || options.lattice.column == kNone) return false;
  const Layout layout = options.layout_of(e->ref);
  return layout.blocks && layout.order.back() == options.lattice.column;
}

}  // namespace fencil

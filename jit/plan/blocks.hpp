// Reads and writes of a host's arrays whose location is stored in blocks, such as ICON's
// (nproma, nlev, nblks).
//
// An element lies one gap further on for each block before it. Lanes that are consecutive elements
// stay one load if the runner cuts the kernel's box at the end of each block. Any other lanes are
// gathered. A colorized kernel reads its neighbors' rows from a stage, so that it gathers none.
#pragma once

#include "jit/plan/nest_builder.hpp"

namespace fencil {

/// The index along `axis` at which `kernel` finds the position `at` of a field, in units of the
/// field's stride. It adds the cuts that this needs to the kernel.
Expr stored_index(NestBuilder& builder, Kernel& kernel, const Layout& layout, AxisId axis,
                  const std::map<AxisId, Expr>& at);

/// Undoes stored_index() for a column of the lattice.
Expr column_of(const Layout& layout, Expr stored);

/// Whether `e` reads one color of a field in blocks along the lanes, perhaps at a constant slot.
bool reads_blocks(Expr e, const PlanOptions& options);

}  // namespace fencil

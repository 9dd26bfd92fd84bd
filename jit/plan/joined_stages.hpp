// Lets a kernel compute the stages before it on its own way through a lattice.
//
// Take a divergence that is read in the rows i - 1 and i. As a kernel of its own it would go
// through each row first, and its reader would then fetch the same columns again from a farther
// cache. When the two are joined, the reader computes the divergence at the farthest position that
// it needs, and takes the others from the buffer, where it has put them at earlier points. The
// stage's own kernel is left with the first rows and columns of a tile, and with the seams.
#pragma once

#include "jit/plan/plan.hpp"

namespace fencil {

/// Sets Kernel::joins, Kernel::joined and Buffer::overwriting. The nest's reach and its rolled axis
/// must be known. `counters` is what counters_of() says of its segment.
void join_stages(Module& module, Nest& nest, const Halos& counters, const PlanOptions& options);

}  // namespace fencil

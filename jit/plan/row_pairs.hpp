// Lets a light stencil compute two neighboring rows at once.
//
// Such a stencil waits for its loads more than for its arithmetic. Two rows share many of their
// loads, and often some of their arithmetic too. This pays where the rows come from a cache, as in
// a time block. Streaming stores are slower in two rows than in one, so a kernel takes single rows
// for as long as it streams.
#pragma once

#include "jit/plan/plan.hpp"

namespace fencil {

/// Sets Kernel::paired and Kernel::second_row if the nest is one kernel, and two of its rows share
/// enough. The nest already has its memory hints.
void pair_rows(Module& module, Nest& nest);

}  // namespace fencil

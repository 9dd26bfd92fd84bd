// Finds the folds whose kernel would only copy inputs into a worker's buffers.
//
// Such a kernel does not run. The fold's totals read the inputs in place, so they work while they
// wait for memory and not afterwards.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// The input that `value` reads at the kernel's own position with no guard, if it has all axes of
/// the kernel.
std::optional<CopiedInput> copied_by(const Module& module, const Nest& nest, const Kernel& kernel,
                                     Expr value);

/// Sets KernelSchedule::copied.
void find_plain_copies(const Module& module, const Nest& nest, LoopSchedule& loop);

/// The argument words that a kernel's buffer would have if it were `input`, the buffer that it
/// copies: the origin, a mask, and the stride along each loop of the kernel.
std::array<int64_t, 2 + kMaxRank> words_in_place(const Nest& nest, const CopiedInput& input,
                                                 const int64_t* arguments);

}  // namespace fencil

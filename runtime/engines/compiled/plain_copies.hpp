// Finds kernels that would only copy inputs into a worker's buffers, for a fold or for a scan.
//
// Such a kernel does not run. The fold's totals, or the transposition, read the inputs in place.
// They then work while they wait for memory, and not afterwards.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// Whether `value` is a load with no guard, whose indices are the counters of its own axes.
bool reads_own_position(const Module& module, Expr value);

/// The input that `value` reads in that way, if it has all axes of the kernel.
std::optional<CopiedInput> copied_by(const Module& module, const Nest& nest, const Kernel& kernel,
                                     Expr value);

/// Sets KernelSchedule::copied and KernelSchedule::readable.
void find_plain_copies(Environment& environment, const Nest& nest, LoopSchedule& loop);

/// The argument words that a kernel's buffer would have if it were `input`, the buffer that it
/// copies: the origin, a mask, and the stride along each loop of the kernel.
std::array<int64_t, 2 + kMaxRank> words_in_place(const Nest& nest, const CopiedInput& input,
                                                 const int64_t* arguments);

}  // namespace fencil

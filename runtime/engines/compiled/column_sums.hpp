// Sums of an input's columns, as in `sum(u, K)`, which the runner computes without a kernel.
//
// Such a sum only waits for memory, which is fastest when it is read in a few long streams. A
// scan's kernel has a short stream for each level or for each lane. The
// additions are those of the kernel, in the same order.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// Sets KernelSchedule::summed.
void find_column_sums(const Module& module, const Nest& nest, std::span<KernelSchedule> kernels);

/// Fills the buffer of scan `k` for the columns of `box`.
void sum_columns(const Nest& nest, size_t k, const KernelSchedule& kernel, const Box& box,
                 const int64_t* arguments);

}  // namespace fencil

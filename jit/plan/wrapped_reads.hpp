// Reads that a program wraps around an axis by itself, without `periodic`.
//
// Kernels read at `(counter + offset) % count` as quickly as along a periodic axis, provided that
// the read needs no guard. Other spellings are brought into that form:
//
// - A choice between reads of one field, such as `if I == 0 then u[I = n - 1] else u[I - 1]`.
// - A remainder whose terms include its count, or another remainder by that count.
// - A remainder by a scalar. The kernel gets a second version for the counts that fit the fields.
#pragma once

#include <optional>

#include "jit/plan/plan.hpp"

namespace fencil {

/// The index `first + inner % count`, where the count is the same in all of a kernel.
struct WrappedIndex {
  Expr inner = nullptr;
  Expr count = nullptr;
  int64_t first = 0;
};

std::optional<WrappedIndex> as_wrapped_index(Expr index);

/// Rewrites the values that `kernel` stores. `counters` and `uniforms` are as for IndexRanges.
void simplify_wrapped_reads(Module& module, Kernel& kernel, const Halos& counters,
                            const std::vector<Expr>& uniforms);

}  // namespace fencil

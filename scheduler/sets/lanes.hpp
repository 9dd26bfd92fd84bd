// The vectors in which sums add their terms. Each is one cache line of doubles.
#pragma once

#include <cstdint>

namespace fencil::lanes {

inline constexpr int kLanes = 8;
using Reals [[gnu::vector_size(kLanes * sizeof(double))]] = double;
using Words [[gnu::vector_size(kLanes * sizeof(double))]] = int64_t;
using Bits [[gnu::vector_size(kLanes * sizeof(double))]] = uint64_t;
inline constexpr Words kNumbers = {0, 1, 2, 3, 4, 5, 6, 7};

/// Terms may come straight from a field. Adding them takes too long for the CPU's own prefetching
/// to keep memory busy, so each load also fetches the line that is this many terms further on.
inline constexpr int64_t kTermsAhead = 512;

[[gnu::always_inline]] inline void fetch(const double* term) { __builtin_prefetch(term, 0, 2); }

}  // namespace fencil::lanes

// The functions that kernels call.
//
// Transcendental functions come from SLEEF and from libmvec. Each is used in one vector width for
// all lanes, remainders and scalars, so that a result does not depend on how the work was cut.
#pragma once

#include <string>

#include "frontend/ir/dtype.hpp"
#include "frontend/ir/op.hpp"
#include "jit/emit/target.hpp"
#include "jit/math/functions.hpp"

namespace fencil {

/// int64_t (int64_t base, int64_t exponent, int64_t is_signed)
inline constexpr std::string_view kIntegerPowerSymbol = "fencil_integer_power";

/// One of the functions of jit/math/functions.hpp.
std::string elementary_symbol(Elementary function, bool is_pair, int vector_bytes);

/// The function that applies `op` to a vector of the target's `math_lanes`.
std::string vector_math_symbol(Op op, DType dtype, const Target& target);

/// The address of a function that is named above or in checkpoint.hpp, or of a C function that LLVM
/// calls in place of an instruction. It is null for an unknown name. Throws Error if a library is
/// needed and not installed.
void* find_kernel_symbol(const std::string& name);

}  // namespace fencil

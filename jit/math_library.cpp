#include "jit/math_library.hpp"

#include <dlfcn.h>

#include "frontend/ir/scalar.hpp"
#include "frontend/support/error.hpp"

namespace fencil {
namespace {

constexpr const char* kSleef = "libsleef.so.3";

int64_t call_integer_power(int64_t base, int64_t exponent, int64_t is_signed) {
  return integer_power(base, exponent, is_signed != 0);
}

}  // namespace

std::string vector_math_symbol(Op op, DType dtype, const Target& target) {
  std::string name(info_of(op).name);
  if (name.starts_with("arc")) name.erase(1, 2);
  if (op == Op::Gamma) name = "tgamma";
  if (op == Op::Power) name = "pow";
  const char* isa = target.vector_bits == 256 ? "avx2" : "";
  return fmt::format("Sleef_{}{}{}_u10{}", name, dtype == DType::Float32 ? 'f' : 'd',
                     target.vector_bits / 8 / size_of(dtype),
                     target.vector_bits == 512 ? "avx512f" : isa);
}

void* find_kernel_symbol(const std::string& name) {
  if (name == kIntegerPowerSymbol) return reinterpret_cast<void*>(&call_integer_power);
  if (!name.starts_with("Sleef_")) return dlsym(RTLD_DEFAULT, name.c_str());
  // Loaded by the first program that needs it, and kept, since code may call it until the process
  // ends.
  static void* const library = dlopen(kSleef, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail("this program needs the vector math library {}\nnote: Debian's package is libsleef3",
         kSleef);
  return dlsym(library, name.c_str());
}

}  // namespace fencil

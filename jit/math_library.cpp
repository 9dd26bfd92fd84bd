#include "jit/math_library.hpp"

#include <dlfcn.h>

#include <array>

#include "frontend/ir/scalar.hpp"
#include "frontend/support/error.hpp"

namespace fencil {
namespace {

constexpr const char* kSleef = "libsleef.so.3";
constexpr const char* kLibmvec = "libmvec.so.1";

int64_t call_integer_power(int64_t base, int64_t exponent, int64_t is_signed) {
  return integer_power(base, exponent, is_signed != 0);
}

void* open_library(const char* file, const char* package) {
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail("this program needs the vector math library {}\nnote: Debian's package is {}", file,
         package);
  return library;
}

}  // namespace

std::string vector_math_symbol(Op op, DType dtype, const Target& target) {
  std::string name(info_of(op).name);
  if (name.starts_with("arc")) name.erase(1, 2);
  if (op == Op::Gamma) name = "tgamma";
  if (op == Op::Power) name = "pow";
  const int lanes = target.vector_bits / 8 / size_of(dtype);
  // The C library has had these three for x86-64 since 2.22, and they are about twice as fast as
  // SLEEF's.
  if ((op == Op::Exp || op == Op::Log || op == Op::Power) && target.triple.starts_with("x86_64")) {
    const char instructions = std::array{'b', 'd', 'e'}[target.vector_bits / 256];
    return fmt::format("_ZGV{}N{}{}_{}{}", instructions, lanes, op == Op::Power ? "vv" : "v", name,
                       dtype == DType::Float32 ? "f" : "");
  }
  const char* isa = std::array{"sse2", "avx2", "avx512f"}[target.vector_bits / 256];
  if (target.triple.starts_with("aarch64")) isa = "advsimd";
  // These are the deterministic versions. In the others, one large lane changes the bits of all.
  return fmt::format("Sleef_{}_{}{}{}_u10{}", target.has_fma ? "finz" : "cinz", name,
                     dtype == DType::Float32 ? 'f' : 'd', lanes, isa);
}

void* find_kernel_symbol(const std::string& name) {
  if (name == kIntegerPowerSymbol) return reinterpret_cast<void*>(&call_integer_power);
  // Each is loaded by the first program that needs it, and kept, since code may call it until the
  // process ends.
  if (name.starts_with("_ZGV")) {
    static void* const libmvec = open_library(kLibmvec, "libc6");
    return dlsym(libmvec, name.c_str());
  }
  if (name.starts_with("Sleef_")) {
    static void* const sleef = open_library(kSleef, "libsleef3");
    return dlsym(sleef, name.c_str());
  }
  return dlsym(RTLD_DEFAULT, name.c_str());
}

}  // namespace fencil

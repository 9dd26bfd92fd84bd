#include "jit/emit/math_library.hpp"

#include <dlfcn.h>

#include "frontend/ir/scalar.hpp"
#include "frontend/support/error.hpp"
#include "jit/emit/checkpoint.hpp"

namespace fencil {
namespace {

constexpr const char* kLibmvec = "libmvec.so.1";

/// How each library writes an instruction set in the names of its functions.
struct LibraryTags {
  /// Null where libmvec is not used.
  const char* libmvec;
  const char* sleef;
};

LibraryTags library_tags(InstructionSet instructions) {
  switch (instructions) {
    case InstructionSet::Avx512: return {"e", "avx512f"};
    case InstructionSet::Avx2: return {"d", "avx2"};
    case InstructionSet::Sve:
    case InstructionSet::Neon: return {nullptr, "advsimd"};
    case InstructionSet::Sse2: break;
  }
  return {"b", "sse2"};
}

int64_t call_integer_power(int64_t base, int64_t exponent, int64_t is_signed) {
  return integer_power(base, exponent, is_signed != 0);
}

constexpr std::array kElementaryNames = {"exp", "log", "power", "small_power"};

template <int VectorBytes>
void* find_elementary(const std::string& name) {
  for (size_t n = 0; n < kElementaryNames.size(); ++n) {
    for (const bool is_pair : {false, true}) {
      if (name == elementary_symbol(static_cast<Elementary>(n), is_pair, VectorBytes))
        return elementary_function<VectorBytes>(static_cast<Elementary>(n), is_pair);
    }
  }
  return nullptr;
}

}  // namespace

std::string elementary_symbol(Elementary function, bool is_pair, int vector_bytes) {
  return fmt::format("fencil_{}_{}x{}", kElementaryNames.at(static_cast<size_t>(function)),
                     is_pair ? 2 : 1, vector_bytes);
}

std::string vector_math_symbol(Op op, DType dtype, const Target& target) {
  std::string name(info_of(op).name);
  if (name.starts_with("arc")) name.erase(1, 2);
  if (op == Op::Gamma) name = "tgamma";
  if (op == Op::Power) name = "pow";
  const int lanes = target.traits.math_lanes(size_of(dtype));
  const auto [libmvec, sleef] = library_tags(target.instructions);
  // The C library has had these three for x86-64 since 2.22, and they are about twice as fast as
  // SLEEF's.
  if ((op == Op::Exp || op == Op::Log || op == Op::Power) && libmvec) {
    return fmt::format("_ZGV{}N{}{}_{}{}", libmvec, lanes, op == Op::Power ? "vv" : "v", name,
                       dtype == DType::Float32 ? "f" : "");
  }
  // A name ends in the bound of the function's error, in tenths of a unit in the last place.
  const char* bound = op == Op::Hypot ? "05" : "10";
  if (op == Op::Erfc) bound = "15";
  // These are SLEEF's deterministic versions. In its others, a large argument in one lane changes
  // the bits of all lanes.
  return fmt::format("Sleef_{}_{}{}{}_u{}{}", target.traits.has_fma ? "finz" : "cinz", name,
                     dtype == DType::Float32 ? 'f' : 'd', lanes, bound, sleef);
}

void* find_kernel_symbol(const std::string& name) {
  if (name == kIntegerPowerSymbol) return reinterpret_cast<void*>(&call_integer_power);
  if (name == kCheckpointSymbol) return reinterpret_cast<void*>(&KernelCheckpoint::must_leave);
#if defined(__x86_64__)
  if (void* function = find_elementary<64>(name)) return function;
  if (void* function = find_elementary<32>(name)) return function;
#else
  if (void* function = find_elementary<16>(name)) return function;
#endif
  // libmvec is loaded by the first program that needs it. It is never unloaded, since code may call
  // it until the process ends.
  if (name.starts_with("_ZGV")) {
    static void* const libmvec = dlopen(kLibmvec, RTLD_NOW | RTLD_LOCAL);
    if (!libmvec) fail("this program needs {}, which is a part of the GNU C library", kLibmvec);
    return dlsym(libmvec, name.c_str());
  }
  // This also searches the libraries that libfencil links, such as SLEEF.
  return dlsym(RTLD_DEFAULT, name.c_str());
}

}  // namespace fencil

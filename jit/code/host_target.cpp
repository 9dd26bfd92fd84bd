#include "jit/code/host_target.hpp"

#include <fmt/ranges.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <vector>

#include "frontend/support/error.hpp"
#include "frontend/support/source.hpp"

namespace fencil {
namespace {

using CpuFeatures = llvm::StringMap<bool>;

/// The features that LLVM takes from the name of a CPU.
llvm::SmallVector<llvm::StringRef> features_of(llvm::StringRef cpu) {
  llvm::SmallVector<llvm::StringRef> features;
  if (llvm::X86::parseArchX86(cpu) != llvm::X86::CK_None)
    llvm::X86::getFeaturesForCPU(cpu, features);
  return features;
}

std::string allowed_features(llvm::StringRef cpu, const CpuFeatures& has, int max_vector_bits) {
  // LLVM takes half a millisecond for each object to read a full list.
  const llvm::SmallVector<llvm::StringRef> implied = features_of(cpu);
  std::vector<std::string> features;
  for (const auto& entry : has) {
    if (!entry.second || !llvm::is_contained(implied, entry.first()))
      features.push_back((entry.second ? "+" : "-") + entry.first().str());
  }
  std::ranges::sort(features);
  // LLVM reads the list in order, and turning a feature off turns off all that build on it.
  for (const auto& [feature, bits] : {std::pair("avx512f", 512), std::pair("avx", 256)}) {
    if (max_vector_bits < bits && has.lookup(feature))
      features.push_back(std::string("-") + feature);
  }
  return join(features, ",");
}

/// One choice of vector instructions, under its name for FENCIL_CPU.
struct Vectors {
  std::string_view name;
  InstructionSet instructions;
  int bits;
};

/// The length of this thread's SVE registers, or 0 if it has none that kernels can use.
int sve_bits() {
  const int setting = prctl(PR_SVE_GET_VL);
  const int bits = setting < 0 ? 0 : 8 * (setting & PR_SVE_VL_LEN_MASK);
  return bits == 128 || bits == 256 || bits == 512 ? bits : 0;
}

/// What this machine can run, with the best last.
std::vector<Vectors> possible_vectors(std::string_view triple, const CpuFeatures& has) {
  if (triple.starts_with("aarch64")) {
    std::vector<Vectors> all = {{"neon", InstructionSet::Neon, 128}};
    if (const int bits = sve_bits()) all.push_back({"sve", InstructionSet::Sve, bits});
    return all;
  }
  std::vector<Vectors> all = {{"sse", InstructionSet::Sse2, 128}};
  if (!has.lookup("avx2") || !has.lookup("fma")) return all;
  all.push_back({"avx2", InstructionSet::Avx2, 256});
  if (has.lookup("avx512f")) all.push_back({"avx512", InstructionSet::Avx512, 512});
  return all;
}

/// Returns the best vectors that FENCIL_CPU and `max_bits` allow, and lowers `max_bits` to what
/// FENCIL_CPU names.
Vectors choose_vectors(std::vector<Vectors> possible, int& max_bits) {
  const char* text = secure_getenv("FENCIL_CPU");
  if (const std::string_view name = text && *text ? text : "native"; name != "native") {
    const auto named = std::ranges::find(possible, name, &Vectors::name);
    if (named == possible.end()) {
      fail("FENCIL_CPU is `{}`, which this machine cannot run\nnote: here it may be native, {}",
           name, fmt::join(possible | std::views::transform(&Vectors::name), ", "));
    }
    max_bits = std::min(max_bits, named->bits);
    possible.erase(named + 1, possible.end());
  }
  while (possible.size() > 1 && possible.back().bits > max_bits) possible.pop_back();
  return possible.back();
}

TargetTraits traits_of(const Vectors& vectors, const CpuFeatures& has) {
  // Only AMD's processors have SSE4a, and their gathers are slower than scalar loads.
  const bool has_fast_gathers = !has.lookup("sse4a");
  switch (vectors.instructions) {
    case InstructionSet::Avx512:
      return {.vector_bytes = 64,
              .vector_registers = 32,
              .math_bytes = 64,
              .has_cheap_masks = true,
              .has_fast_gathers = has_fast_gathers,
              .has_fma = true};
    case InstructionSet::Avx2:
      return {.vector_bytes = 32,
              .math_bytes = 32,
              .has_fast_gathers = has_fast_gathers,
              .has_fma = true};
    case InstructionSet::Neon:
    case InstructionSet::Sve:
      // Math functions take NEON's vectors, so that one build of them serves every length. LLVM
      // masks vectors of several registers only if SVE is longer than NEON. Arm's cores notice by
      // themselves when whole cache lines are written, and then do not read those.
      return {.vector_bytes = vectors.bits / 8,
              .vector_registers = 32,
              .math_bytes = 16,
              .has_cheap_masks = vectors.bits > 128,
              .has_fma = true,
              .has_streaming_stores = false};
    case InstructionSet::Sse2: break;
  }
  return {};
}

}  // namespace

Target host_target(int max_vector_bits) {
  // In a virtual machine, each question to the CPU is slow.
  static const CpuFeatures has = llvm::sys::getHostCPUFeatures();
  static const llvm::StringRef cpu = llvm::sys::getHostCPUName();
  const std::string triple = llvm::sys::getProcessTriple();
  const Vectors vectors = choose_vectors(possible_vectors(triple, has), max_vector_bits);
  Target target{triple, cpu.str(), allowed_features(cpu, has, max_vector_bits),
                vectors.instructions, traits_of(vectors, has)};
  // LLVM learns of SVE from /proc/cpuinfo, which may be another machine's in an emulator.
  if (vectors.instructions == InstructionSet::Sve) target.features += ",+sve";
  if (vectors.instructions == InstructionSet::Neon) target.features += ",-sve";
  return target;
}

}  // namespace fencil

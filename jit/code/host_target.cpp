#include "jit/code/host_target.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "frontend/support/error.hpp"
#include "frontend/support/source.hpp"

namespace fencil {
namespace {

using CpuFeatures = llvm::StringMap<bool>;

std::string allowed_features(const CpuFeatures& has, int max_vector_bits) {
  std::vector<std::string> features;
  for (const auto& entry : has)
    features.push_back((entry.second ? "+" : "-") + entry.first().str());
  std::ranges::sort(features);
  // LLVM reads the list in order, and turning a feature off turns off all that build on it.
  for (const auto& [feature, bits] : {std::pair("avx512f", 512), std::pair("avx", 256)}) {
    if (max_vector_bits < bits && has.lookup(feature))
      features.push_back(std::string("-") + feature);
  }
  return join(features, ",");
}

InstructionSet best_instructions(std::string_view triple, const CpuFeatures& has,
                                 int max_vector_bits) {
  if (triple.starts_with("aarch64")) return InstructionSet::Neon;
  if (max_vector_bits < 256 || !has.lookup("avx2") || !has.lookup("fma"))
    return InstructionSet::Sse2;
  return max_vector_bits >= 512 && has.lookup("avx512f") ? InstructionSet::Avx512
                                                         : InstructionSet::Avx2;
}

/// The widest vectors that FENCIL_CPU allows, in bits.
int named_vector_bits(std::string_view triple, const CpuFeatures& has) {
  const char* text = secure_getenv("FENCIL_CPU");
  const std::string_view name = text && *text ? text : "native";
  if (name == "native") return 512;
  std::vector<std::string> possible = {"native"};
  for (const auto& [own, bits, instructions] :
       {std::tuple("sse", 128, InstructionSet::Sse2), std::tuple("avx2", 256, InstructionSet::Avx2),
        std::tuple("avx512", 512, InstructionSet::Avx512)}) {
    if (best_instructions(triple, has, bits) != instructions) continue;
    if (name == own) return bits;
    possible.emplace_back(own);
  }
  fail("FENCIL_CPU is `{}`, which this machine cannot run\nnote: here it may be {}", name,
       join(possible));
}

TargetTraits traits_of(InstructionSet instructions, const CpuFeatures& has) {
  // Only AMD's processors have SSE4a, and their gathers are slower than scalar loads.
  const bool has_fast_gathers = !has.lookup("sse4a");
  switch (instructions) {
    case InstructionSet::Avx512:
      return {.vector_bytes = 64,
              .vector_registers = 32,
              .has_cheap_masks = true,
              .has_fast_gathers = has_fast_gathers,
              .has_fma = true};
    case InstructionSet::Avx2:
      return {.vector_bytes = 32, .has_fast_gathers = has_fast_gathers, .has_fma = true};
    case InstructionSet::Neon: return {.vector_registers = 32, .has_fma = true};
    case InstructionSet::Sse2: break;
  }
  return {};
}

}  // namespace

Target host_target(int max_vector_bits) {
  const CpuFeatures has = llvm::sys::getHostCPUFeatures();
  const std::string triple = llvm::sys::getProcessTriple();
  max_vector_bits = std::min(max_vector_bits, named_vector_bits(triple, has));
  Target target{triple, llvm::sys::getHostCPUName().str(), allowed_features(has, max_vector_bits)};
  target.instructions = best_instructions(target.triple, has, max_vector_bits);
  target.traits = traits_of(target.instructions, has);
  return target;
}

}  // namespace fencil

#include "jit/code/host_target.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <algorithm>
#include <cstdlib>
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
  // In a virtual machine, each question to the CPU is slow.
  static const CpuFeatures has = llvm::sys::getHostCPUFeatures();
  static const llvm::StringRef cpu = llvm::sys::getHostCPUName();
  const std::string triple = llvm::sys::getProcessTriple();
  max_vector_bits = std::min(max_vector_bits, named_vector_bits(triple, has));
  Target target{triple, cpu.str(), allowed_features(cpu, has, max_vector_bits)};
  target.instructions = best_instructions(target.triple, has, max_vector_bits);
  target.traits = traits_of(target.instructions, has);
  return target;
}

}  // namespace fencil

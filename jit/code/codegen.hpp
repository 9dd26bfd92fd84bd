// From kernels to machine code. An object holds no address, so any process on the same kind of CPU
// can load it.
#pragma once

#include "jit/emit/target.hpp"
#include "jit/plan/plan.hpp"

namespace fencil {

enum class CodeForm : uint8_t { LlvmIr, Assembly, Object };

/// Names one kernel of a nest.
struct KernelRef {
  const Nest* nest = nullptr;
  size_t kernel = 0;

  std::string symbol() const { return nest->name + "." + std::to_string(kernel); }
};

/// Safe to call from several threads at once.
std::string generate_code(const Module& module, std::span<const KernelRef> kernels,
                          const Target& target, CodeForm form);

/// The version of LLVM, and the target's CPU and traits. Machine code depends on all of them.
std::string code_generator_identity(const Target& target);

/// SHA-256, in hexadecimal digits.
std::string digest(std::string_view bytes);

}  // namespace fencil

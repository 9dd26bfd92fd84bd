// The CPU that code is made for. Planning and emitting decide by its traits, and never by its name
// or by the width of its vectors.
#pragma once

#include <cstdint>
#include <string>

namespace fencil {

/// The vector instructions that kernels use. Only the names of library functions, and what
/// LLVM is told of the length of vectors, depend on this.
enum class InstructionSet : uint8_t { Sse2, Avx2, Avx512, Neon, Sve };

/// What a CPU has, and what it does quickly.
struct TargetTraits {
  /// The size of a vector register, and how many of them there are.
  int vector_bytes = 16;
  int vector_registers = 16;
  /// The size of the vectors that math functions take.
  int math_bytes = 16;
  /// The size of a cache line.
  int line_bytes = 64;
  /// A masked load or store is as quick as a plain one, and a masked load can be an operand of
  /// arithmetic.
  bool has_cheap_masks = false;
  /// A gather instruction is quicker than loading the lanes one at a time.
  bool has_fast_gathers = false;
  /// A fused multiply-add is one instruction.
  bool has_fma = false;
  /// A store can bypass the caches, and is then quicker than a plain one for a large output.
  bool has_streaming_stores = true;

  /// How many elements of that size fill a vector register.
  int lanes(int element_bytes) const { return vector_bytes / element_bytes; }
  int math_lanes(int element_bytes) const { return math_bytes / element_bytes; }
  /// Whether one aligned store of a vector writes a whole cache line.
  bool vector_fills_line() const { return vector_bytes >= line_bytes; }
};

struct Target {
  /// These three are for LLVM. Features are written as "+avx2,-avx512f,...".
  std::string triple;
  std::string cpu;
  std::string features;
  InstructionSet instructions = InstructionSet::Sse2;
  TargetTraits traits;
  /// Code has line tables, and is announced to perf and gdb.
  bool symbols = false;
};

}  // namespace fencil

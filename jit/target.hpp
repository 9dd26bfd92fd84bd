// The CPU that code is made for.
#pragma once

#include <string>

namespace fencil {

struct Target {
  std::string triple;
  std::string cpu;
  /// In LLVM's form: "+avx2,-avx512f,..."
  std::string features;
  int vector_bits = 128;
  bool has_fma = false;
  /// Code has line tables, and is announced to perf and gdb.
  bool symbols = false;

  /// This machine's, with no vectors wider than `max_vector_bits` (128, 256 or 512).
  static Target host(int max_vector_bits = 512);
};

}  // namespace fencil

#include "jit/target.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <vector>

#include "frontend/support/source.hpp"

namespace fencil {

Target Target::host(int max_vector_bits) {
  llvm::StringMap<bool> has = llvm::sys::getHostCPUFeatures();
  // Turning one of these off turns off all that build on it, provided it comes last.
  std::vector<std::string> disabled;
  for (const auto& [feature, bits] : {std::pair("avx512f", 512), std::pair("avx", 256)}) {
    if (max_vector_bits < bits && has.lookup(feature))
      disabled.push_back(std::string("-") + feature);
  }
  std::vector<std::string> features;
  for (const auto& entry : has)
    features.push_back((entry.second ? "+" : "-") + entry.first().str());
  std::ranges::sort(features);
  features.insert(features.end(), disabled.begin(), disabled.end());

  Target target{llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(),
                join(features, ",")};
  const bool avx2 = max_vector_bits >= 256 && has.lookup("avx2") && has.lookup("fma");
  if (avx2) target.vector_bits = max_vector_bits >= 512 && has.lookup("avx512f") ? 512 : 256;
  target.has_fma = avx2 || target.triple.starts_with("aarch64");
  return target;
}

}  // namespace fencil

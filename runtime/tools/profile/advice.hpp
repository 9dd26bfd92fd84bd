// Why a statement takes its time, and what could be changed. Each cause follows from a measurement
// or from the plan.
#pragma once

#include "runtime/tools/profile/profile.hpp"

namespace fencil {

/// The kernels that compute one value, for all colors and on the seams.
struct KernelGroup {
  const KernelProfile* slowest = nullptr;
  int count = 0;
  /// Of the statement's time.
  double share = 0;
};

/// The groups that have run, the slowest first.
std::vector<KernelGroup> kernel_groups(const StatementProfile& statement);

std::vector<std::string> advice_for(const StatementProfile& statement, const FencilProfile& fencil);

}  // namespace fencil

#include "jit/plan/row_pairs.hpp"

#include <algorithm>

#include "jit/plan/stages.hpp"

namespace fencil {
namespace {

/// A costlier kernel is bound by its arithmetic, so a pair would only take longer to compile.
constexpr int kLightKernel = 32;
/// A row that the kernel reads or writes comes from a farther cache, and costs so many additions.
constexpr int kCostOfRow = 4;
/// A pair has to save at least one part in so many.
constexpr int kLeastSaving = 10;

/// The work of one iteration of the vector loop, in additions.
int work_of(std::span<const Kernel::Store> stores, AxisId vector_axis) {
  std::vector<Expr> values(stores.size());
  std::ranges::transform(stores, values.begin(), &Kernel::Store::value);
  std::set<std::pair<FieldId, std::vector<Expr>>> rows;
  int work = 0;
  for (Expr e : topological_order(values)) {
    if (!e->axes.has(vector_axis)) continue;
    work += cost_of(e);
    if (e->op != Op::Load) continue;
    std::vector<Expr> outer(e->operands.begin(), e->operands.end());
    std::erase_if(outer, [&](Expr index) { return index->axes.has(vector_axis); });
    rows.emplace(e->ref, std::move(outer));
  }
  return work + kCostOfRow * static_cast<int>(rows.size() + stores.size());
}

}  // namespace

void pair_rows(Module& module, Nest& nest) {
  Kernel& kernel = nest.kernels.back();
  if (nest.kernels.size() > 1 || nest.rolled == kNone || nest.has_terms() ||
      !nest.strided.empty() || !kernel.ends_in_vectors() || kernel.location != kNone ||
      kernel.cost > kLightKernel || !kernel.cuts.empty())
    return;
  std::vector<Kernel::Store> second = kernel.stores;
  for (Kernel::Store& store : second) store = further_along(module, store, nest.rolled, 1);
  std::vector<Kernel::Store> both = kernel.stores;
  both.insert(both.end(), second.begin(), second.end());
  const int apart = 2 * work_of(kernel.stores, kernel.vector_axis);
  if (work_of(both, kernel.vector_axis) > apart - apart / kLeastSaving) return;
  kernel.paired = nest.rolled;
  kernel.second_row = std::move(second);
}

}  // namespace fencil

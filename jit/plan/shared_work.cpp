#include "jit/plan/shared_work.hpp"

#include <algorithm>

#include "frontend/ir/rewriter.hpp"
#include "jit/plan/demand.hpp"
#include "jit/plan/skips.hpp"
#include "jit/plan/stages.hpp"
#include "jit/plan/windows.hpp"

namespace fencil {
namespace {

/// Finding the users of a function takes time in proportion to the kernel.
constexpr size_t kMostFunctions = 64;
/// A deeper condition would cost a good part of what it saves.
constexpr int kDeepestDemand = 4;

bool is_costly_function(Expr e) { return is_float(e->dtype) && cost_of(e) >= kWorthSkipping; }

/// The costly functions that no skip covers. Those in windows are left out, since each offset would
/// get a condition of its own and be computed anew.
std::unordered_set<Expr> uncovered_functions(const Kernel& kernel, std::span<const Expr> values,
                                             std::span<const Expr> order) {
  constexpr unsigned kMostLanes = 16;
  std::vector<Expr> members;
  if (kernel.ends_in_vectors()) {
    for (const Window& window :
         find_windows(values, kernel.vector_axis, kMostLanes, [](Expr, int64_t) { return true; }))
      std::ranges::transform(window.members, std::back_inserter(members),
                             [](auto& member) { return member.second; });
  }
  std::unordered_set<Expr> covered;
  for (const Skip& skip : find_skips(values, {.is_given = [](Expr) { return false; },
                                              .level_of = [](Expr) { return 0; },
                                              .computes_sides = [](Expr) { return true; }}))
    covered.insert(skip.values.begin(), skip.values.end());
  for (Expr e : topological_order(members)) covered.insert(e);
  std::unordered_set<Expr> functions;
  for (Expr e : order) {
    if (is_costly_function(e) && !covered.contains(e) && functions.size() < kMostFunctions)
      functions.insert(e);
  }
  return functions;
}

/// Whether `demand` adds only a few operations to the conditions among `known`.
bool is_short(Expr demand, const std::unordered_set<Expr>& known, int depth = kDeepestDemand) {
  if (demand->is_literal() || known.contains(demand)) return true;
  return depth > 0 && std::ranges::all_of(demand->operands, [&](Expr operand) {
           return is_short(operand, known, depth - 1);
         });
}

}  // namespace

void guard_shared_work(Module& module, Kernel& kernel) {
  std::vector<Expr> values(kernel.stores.size());
  std::ranges::transform(kernel.stores, values.begin(), &Kernel::Store::value);
  const std::vector<Expr> order = topological_order(values);
  // A new user of a condition could make a loop within that condition run where it must not.
  if (std::ranges::none_of(order, is_costly_function) ||
      std::ranges::count(order, Op::Select, &Node::op) < 2 ||
      std::ranges::count(order, Op::Iterate, &Node::op) > 0)
    return;
  const std::unordered_set<Expr> functions = uncovered_functions(kernel, values, order);
  const std::unordered_set<Expr> known(order.begin(), order.end());
  KernelDemand demand(module, values, [&](Expr e) { return functions.contains(e); });
  Rewriter guard(module, [&](Expr e, Rewriter& self) {
    Expr made = self.operands_of(e);
    Expr is_needed = functions.contains(e) ? demand.of(e) : module.boolean(true);
    if (is_needed->is(1) || !is_short(is_needed, known)) return made;
    return module.choose(Op::Select, self(is_needed), made,
                         module.cast(module.integer(0), e->dtype));
  });
  for (Kernel::Store& store : kernel.stores) store.value = guard(store.value);
}

}  // namespace fencil
